"""The lines of the text formats, as words, with comments and titles set aside."""

import re
import warnings
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from spinpool.files.problems import headings
from spinpool.files.problems.metadata import Metadata
from spinpool.files.problems.signatures import signed_format
from spinpool.files.text import HASH_COMMENT, TextLine, check_padding, is_numbering, parse_number
from spinpool.model.errors import InvalidRequest, TooLarge

Line = tuple[int, list[str]]

_MARKS = HASH_COMMENT + r"|%|//|^\s*\\"
_COMMENT, _COMMENT_BUT_C = re.compile(_MARKS + r'|^\s*"?[cC](?![^\s,;])'), re.compile(_MARKS)
_UNUSUAL = re.compile(r"""[#%/\\cC,;|"]""")
_DECIMAL_COMMA = re.compile(r"\d,\d")
_THOUSANDS_POINT = re.compile(r"(?<![\d.])[1-9]\d{0,2}\.\d{3}(?![\deE])")
_MOST_TITLE_LINES, _KEPT_COMMENTS = 10, 5
_LONGEST_ROW = 2**20


class SkippedLine(UserWarning):
    """A title above the data."""


def _split(text: str) -> list[str]:
    text = " ".join(text.replace('"', "").split()).rstrip(",;| ")
    # Beside another separator, a comma between digits is a decimal point.
    has_other = re.search("[;| ]", text) and not re.search(" ,|, ", text)
    return re.split(" ?[;|] ?| " if has_other else " ?[,;|] ?| ", text) if text else []


def _is_row(cells: list[str]) -> bool:
    """Whether they are data, though one of them may have gone wrong."""
    numbers = [parse_number(cell) is not None for cell in cells[:20]]
    return sum(numbers) >= 2 and (len(cells) <= 3 or all(numbers[1:]))


def _is_title(text: str, words: list[str]) -> bool:
    if not words[0] and is_numbering(words[1:]):  # of a table with numbers on two sides
        return True
    return not (_is_row(words) or _is_row(headings.split(text)) or re.match(r"[-+.#\d]", words[0]))


class Lines:
    """Iterates once over the lines of data. What is above them has been read when it is made."""

    def __init__(self, numbered: Iterable[TextLine], expected: str | None) -> None:
        self.metadata = Metadata()
        self.signed_format: str | None = None
        self.titles: list[TextLine] = []
        self.comments: deque[str] = deque(maxlen=_KEPT_COMMENTS)  # the latest, without their marks
        self._comment = _COMMENT
        self.raw = self._below_titles(iter(numbered), expected)
        if any(name.lower() == "c" for name in self.headings):  # so a row of a matrix may be named c
            self._comment = _COMMENT_BUT_C
        self._ahead: deque[Line] = deque()
        self._rest = self._read()

    def _below_titles(self, numbered: Iterator[TextLine], expected: str | None) -> Iterator[TextLine]:
        for number, text in numbered:
            if text:
                self.signed_format = signed_format(text, expected)
            if self.signed_format:
                return chain([(number, text)], numbered)
            if not (words := self._words(number, text)):
                check_padding(number, 0)
            elif len(self.titles) == _MOST_TITLE_LINES or not _is_title(text, words):
                return chain([(number, text)], numbered)
            elif not self.metadata.add(number, text):
                self.titles.append((number, self._comment.split(text, 1)[0]))
        raise InvalidRequest("holds no problem, only blank lines, comments and rows that start with a word")

    def _words(self, number: int, text: str) -> list[str]:
        if len(text) > _LONGEST_ROW and self.signed_format != "uai":  # whose words may all be on one line
            raise TooLarge(f"line {number} is over the limit of {_LONGEST_ROW:,} characters for a row")
        if not _UNUSUAL.search(text):
            return text.split()
        if comment := self._comment.search(text):
            remark, text = text[comment.end() :].lstrip("#%*").rstrip(",;\t "), text[: comment.start()]
            self.metadata.add(number, remark)
            if not text.strip(' \t"'):
                self.comments.append(remark[:200].strip(' \t,;"'))
                return []
        return _split(text)

    def _read(self) -> Iterator[Line]:
        kept, comma_line, point_line = 0, 0, 0
        for number, text in self.raw:
            if not (words := self._words(number, text)):
                check_padding(number, kept)
                continue
            if "" in words:
                raise InvalidRequest(f"line {number} has an empty cell")
            cells = " ".join(words)
            if not comma_line and "," in cells and _DECIMAL_COMMA.search(cells):
                comma_line = number
            if not point_line and "." in cells and _THOUSANDS_POINT.search(cells):
                point_line = number
            if comma_line and point_line:
                raise InvalidRequest(
                    f"line {comma_line} has a decimal comma, so the point in line {point_line} could mark "
                    "thousands; use one decimal mark, and none for thousands"
                )
            kept += 1
            yield number, words

    def peek(self, count: int) -> list[Line]:
        """The next lines, which iterating will still give. There are fewer at the end of the file."""
        self._ahead.extend(islice(self._rest, max(count - len(self._ahead), 0)))
        return list(self._ahead)[:count]

    def __iter__(self) -> Iterator[Line]:
        return self

    def __next__(self) -> Line:
        return self._ahead.popleft() if self._ahead else next(self._rest)

    def take(self, what: str) -> Line:
        if not (line := next(self, None)):
            raise InvalidRequest(f"ends too early: {what} should come next")
        return line

    @property
    def headings(self) -> list[str]:
        """The cells of the last title. A reader that takes them for names pops that title."""
        return headings.split(self.titles[-1][1]) if self.titles else []

    def report_titles(self) -> None:
        for number, text in self.titles:
            if _is_row(headings.split(text)):  # it was kept in case it numbered the columns of a matrix
                raise InvalidRequest(f"line {number} has an empty cell")
        is_headed = self.titles and headings.term_columns(self.titles[-1][1], is_comment=False)
        for number, text in self.titles[:-1] if is_headed else self.titles:
            note = f"line {number}, {text.strip()!r:.60}, was skipped, because it looks like a title"
            warnings.warn(note, SkippedLine, stacklevel=5)
