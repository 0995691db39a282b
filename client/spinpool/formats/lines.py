"""The lines of the text formats, as words, and their rows of `i j value`."""

import math
import re
import warnings
from array import array
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from spinpool.contract.arrays import Floats, Indices
from spinpool.contract.errors import InvalidRequest, TooLarge
from spinpool.contract.limits import MAX_EDGES, MAX_MAGNITUDE, MAX_VARIABLES
from spinpool.text import HASH_COMMENT, parse_number

Line = tuple[int, list[str]]

_COMMENT = re.compile(HASH_COMMENT + r"|%|//|^\s*[cC](?![^\s,;])")
_UNUSUAL = re.compile(r"""[#%/cC,;|"]""")
_LARGEST_INDEX = 2**53
_MOST_TITLE_LINES = 10


class SkippedLine(UserWarning):
    """A title or a row of headings above the data."""


def _words(text: str, number: int) -> list[str]:
    text = " ".join(text.replace('"', "").split()).rstrip(",;| ")
    # Beside another separator, a comma between digits is a decimal point.
    has_other = re.search("[;| ]", text) and not re.search(" ,|, ", text)
    words = re.split(" ?[;|] ?| " if has_other else " ?[,;|] ?| ", text) if text else []
    if "" in words:
        raise InvalidRequest(f"line {number} has an empty cell")
    return words


class Lines:
    """Those with content. Comments go into `comments`, if they come before any content."""

    def __init__(self, numbered: Iterable[tuple[int, str]]) -> None:
        self.comments: list[str] = []
        self._rest = self._read(numbered)
        self.first = next(self._rest, None)
        for _ in range(_MOST_TITLE_LINES):
            if not (self.first and self._is_title(self.first[1])):
                break
            note = f"line {self.first[0]}, {' '.join(self.first[1])!r:.60}, is taken for a title"
            warnings.warn(note, SkippedLine, stacklevel=2)
            self.first = next(self._rest, None)
        if not self.first:
            raise InvalidRequest("holds no problem, only blank lines and comments")

    @staticmethod
    def _is_title(words: list[str]) -> bool:
        starts_format = words[0].upper() in ("MARKOV", "BAYES") or " ".join(words[:2]).lower() == "p qubo"
        numbers = sum(parse_number(word) is not None for word in words[:4])
        return not (starts_format or re.match(r"[-+.#\d]", words[0])) and (len(words) > 3 or numbers < 2)

    def _read(self, numbered: Iterable[tuple[int, str]]) -> Iterator[Line]:
        at_top = True
        for number, text in numbered:
            if not _UNUSUAL.search(text):
                words = text.split()
            else:
                comment = _COMMENT.search(text)
                words = _words(text[: comment.start()] if comment else text, number)
                if comment and at_top and len(self.comments) < 100:
                    self.comments.append(text[comment.start() :].strip().rstrip(",;"))
            if words:
                at_top = False
                yield number, words

    def after_first(self) -> Iterator[Line]:
        return self._rest

    def __iter__(self) -> Iterator[Line]:
        if self.first:
            yield self.first
        yield from self._rest


def whole(word: str, line: int, what: str, limit: int = _LARGEST_INDEX) -> int:
    value = int(word) if word.isdecimal() and len(word) < 30 else parse_number(word)
    if value is None or not 0 <= value < math.inf or value % 1:
        raise InvalidRequest(f"line {line}: {what} must be a whole number from 0 up, not {word!r:.40}")
    if value > limit:
        raise TooLarge(f"line {line}: {what} is {word:.40}, over the limit of {limit:,}")
    return int(value)


def finite(word: str, line: int) -> float:
    value = parse_number(word)
    if value is None or not abs(value) <= MAX_MAGNITUDE:
        raise InvalidRequest(f"line {line}: {word!r:.40} is not a finite number of at most {MAX_MAGNITUDE:g}")
    return value


class Rows(NamedTuple):
    pairs: Indices
    values: Floats
    lines: Indices

    @property
    def is_diagonal(self) -> NDArray[np.bool_]:
        return self.pairs[:, 0] == self.pairs[:, 1]

    @property
    def is_below(self) -> NDArray[np.bool_]:
        return self.pairs[:, 0] > self.pairs[:, 1]

    def refuse(self, bad: Any, cause: str) -> None:
        if bad.any():
            i, j = self.pairs[bad.argmax()]
            raise InvalidRequest(f"line {self.lines[bad.argmax()]}, for {i} and {j}: {cause}")

    def require_within(self, first: int, count: int) -> None:
        outside = ((self.pairs < first) | (self.pairs >= first + count)).any(axis=1)
        self.refuse(
            outside, f"the header's {count:,} variables are numbered from {first} to {first + count - 1}"
        )


def read_rows(lines: Iterable[Line]) -> Rows:
    pairs, values, numbers = array("q"), array("d"), array("q")
    for number, words in lines:
        if len(words) != 3:
            raise InvalidRequest(f"line {number} must be `i j value`, not {' '.join(words)!r:.60}")
        pairs.extend((whole(words[0], number, "a variable"), whole(words[1], number, "a variable")))
        values.append(finite(words[2], number))
        numbers.append(number)
        if len(values) > MAX_EDGES + MAX_VARIABLES:
            raise TooLarge(f"has over {MAX_EDGES + MAX_VARIABLES:,} rows, which is more than a job may hold")
    return Rows(np.asarray(pairs).reshape(-1, 2), np.asarray(values), np.asarray(numbers))
