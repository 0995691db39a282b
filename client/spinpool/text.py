"""Opens users' files, and reads their text line by line."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from spinpool.contract.errors import InvalidRequest, TooLarge

MAX_LINE_CHARACTERS = 2**25
# A spreadsheet's error, such as #N/A, starts no comment: it is a cell that has gone wrong.
HASH_COMMENT = r"#(?!N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!)"
_MINUS_SIGN = "\N{MINUS SIGN}"


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The file's bytes, inflated if its name ends in `.gz`. Errors about its content gain its name."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except InvalidRequest as error:
        raise type(error)(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InvalidRequest(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidRequest(f"{path}: is a damaged gzip file ({error})") from None


def numbered_lines(file: IO[bytes]) -> Iterator[tuple[int, str]]:
    """Each line with its number from 1, whatever ends it."""
    with io.TextIOWrapper(file, encoding="utf-8-sig") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), 1):
            if len(line) == MAX_LINE_CHARACTERS:
                raise TooLarge(f"line {number} is over the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield number, line.rstrip("\n\x1a").replace(_MINUS_SIGN, "-")


def parse_number(word: str) -> float | None:
    """With a decimal point or comma. None if it is no number, or could be either of two, like 1,234."""
    try:
        return None if "_" in word else float(word)
    except ValueError:
        is_clear = re.fullmatch(r"\s*[-+]?(?![1-9]\d{0,2},\d{3}\s*$)\d+,\d+([eE][-+]?\d+)?\s*", word)
        return float(word.strip().replace(",", ".")) if is_clear else None
