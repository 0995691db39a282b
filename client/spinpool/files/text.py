"""Opens users' files, and reads their text line by line."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from spinpool.model.errors import InvalidRequest, TooLarge

TextLine = tuple[int, str]  # with its number, from 1

_MAX_LINE_CHARACTERS = 2**25
_PIECE_BYTES = 2**24
# A spreadsheet's error, such as #N/A, starts no comment: it is a cell that has gone wrong.
HASH_COMMENT = r"#(?!N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)"
_MINUS_SIGN = "\N{MINUS SIGN}"
_SPARE_LINES = 2**21  # twice a spreadsheet's height

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_COMPRESSED_STARTS = {".gz": b"\x1f\x8b", ".bz2": b"BZh", ".xz": b"\xfd7zXZ"}


def plain_name(path: Path) -> str:
    """In lower case, and with no ending for compression."""
    return (path.stem if path.suffix.lower() in _OPENERS else path.name).lower()


@contextmanager
def opened(path: Path, most_bytes: int | None = None) -> Iterator[Any]:
    """The file's bytes, decompressed if its name says so. Errors about its content gain its name."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
            if most_bytes and path.is_file():  # decompressing is far quicker than parsing
                file.seek(most_bytes)
                if file.read(1):
                    raise TooLarge(f"holds more than the limit of {most_bytes // 2**20:,} MiB")
                file.seek(0)
            for ending, start in _COMPRESSED_STARTS.items():
                if file.peek(8).startswith(start):
                    raise InvalidRequest(f"is compressed; decompress it, or end its name in {ending}")
            yield file
    except InvalidRequest as error:
        raise type(error)(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InvalidRequest(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the system's fault, not the content's
            raise
        raise InvalidRequest(f"{path}: is a damaged {path.suffix} file ({error})") from None


def read_past(file: IO[bytes], size: int) -> bytearray:
    """The rest of the file, or a little more than `size` bytes of it. A false size takes no memory."""
    data = bytearray()
    while len(data) <= size and (piece := file.read(_PIECE_BYTES)):
        data += piece
    return data


def numbered_lines(file: IO[bytes]) -> Iterator[TextLine]:
    """Each line, whatever ends it."""
    with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        for number, line in enumerate(iter(lambda: text.readline(_MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == _MAX_LINE_CHARACTERS:
                raise TooLarge(f"line {number} is over the limit of {_MAX_LINE_CHARACTERS:,} characters")
            yield number, line.rstrip("\n\x1a").replace(_MINUS_SIGN, "-")


def check_padding(line: int, lines_of_content: int) -> None:
    """Limits on rows do not stop a small archive that holds endless blank lines."""
    if line > _SPARE_LINES + 3 * lines_of_content:
        raise TooLarge(f"is over the limit of {_SPARE_LINES:,} blank lines and comments")


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether they count up from 0 or 1, as the names that pandas and R give to rows and columns do."""
    return any(all(parse_number(cell) == n for n, cell in enumerate(cells, first)) for first in (0, 1))


def parse_number(word: str) -> float | None:
    """With a decimal point or comma. None if it is no number, or could be either of two, like 1,234."""
    try:
        return None if "_" in word else float(word)
    except ValueError:
        is_clear = re.fullmatch(r"\s*[-+]?(?![1-9]\d{0,2},\d{3}\s*$)\d+,\d+([eE][-+]?\d+)?\s*", word)
        return float(word.strip().replace(",", ".")) if is_clear else None
