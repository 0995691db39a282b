"""Turns words into numbers, or names the line that is at fault."""

import math

from spinpool.files.text import parse_number
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_MAGNITUDE

LARGEST_INDEX = 2**53


def parse_count(word: str, line: int, what: str, limit: int = LARGEST_INDEX) -> int:
    value = int(word) if word.isdecimal() and len(word) < 30 else parse_number(word)
    if value is None or not 0 <= value < math.inf or value % 1:
        raise InvalidRequest(f"line {line}: {what} must be a whole number from 0 up, not {word!r:.40}")
    if value > limit:
        raise TooLarge(f"line {line}: {what} is {word:.40}, over the limit of {limit:,}")
    return int(value)


def parse_value(word: str, line: int) -> float:
    value = parse_number(word)
    if value is None or not abs(value) <= MAX_MAGNITUDE:
        raise InvalidRequest(f"line {line}: {word!r:.40} is not a finite number of at most {MAX_MAGNITUDE:g}")
    return value


def check_count(line: int, stated: int, found: int, what: str) -> None:
    if stated != found:
        raise InvalidRequest(f"line {line}: the header gives {stated:,} {what}, but the file has {found:,}")
