"""Reads the headings of columns, and tells which of them hold two variables and a value."""

import re
from itertools import combinations

_VALUE = re.compile(
    r"(.*[ _])?(weights?|values?|val|bias|coef+(icient)?|coupling|strength|cost|entry|data)([ _].*)?"
    r"|[wqj](_?(ij|uv))?|v",
    re.IGNORECASE,
)
_PAIRS = [
    {"i", "j"},
    {"u", "v"},
    {"source", "target"},
    {"src", "dst"},
    {"from", "to"},
    {"start", "end"},
    {"head", "tail"},
    {"row", "col"},
    {"row", "column"},
]
_NUMBERED_PAIRS = [{"0", "1"}, {"1", "2"}, {"a", "b"}]
_MOST_COLUMNS = 8


def is_delimited(text: str) -> bool:
    return bool(re.search(r"[,;|\t]", text.strip(" ").rstrip(",;|\t")))


def split(text: str) -> list[str]:
    """Headings may hold spaces where something else separates them."""
    text = text.replace('"', "").rstrip(",;|\t ")
    return [cell.strip() for cell in re.split(r"[,;|\t]", text)] if is_delimited(text) else text.split()


def _are_pair(first: str, second: str) -> bool:
    """As `source` and `target` are, or `node1` and `node2`."""
    one, other = (set(re.findall(r"[a-z]+|\d+", name[:40].lower())) for name in (first, second))
    return len(one) == len(other) and (
        one ^ other in _PAIRS or (bool(one & other) and one ^ other in _NUMBERED_PAIRS)
    )


def _pairs(headings: list[str]) -> list[tuple[int, int]]:
    places = range(len(headings) if len(headings) <= _MOST_COLUMNS else 0)
    pairs = [(a, b) for a, b in combinations(places, 2) if _are_pair(headings[a], headings[b])]
    if len(pairs) > 1:  # i, j and J
        pairs = [(a, b) for a, b in pairs if headings[a].islower() == headings[b].islower()] or pairs
    return pairs


def name_terms(headings: list[str]) -> bool:
    """Whether they head a list of terms, and not a matrix, whose columns may be x0, x1, x2 and so on."""
    return len(_pairs(headings)) == 1 and any(map(_VALUE.fullmatch, headings))


def term_columns(text: str, *, is_comment: bool) -> tuple[int, int, int] | None:
    """The places of `i`, `j` and the value. A comment is often prose, so it has to name all three."""
    headings = split(text.rpartition(":")[2][:200])
    places = range(headings[:1] == [""], len(headings))  # pandas puts its index first, with no heading
    if len(places) != 3:
        return None
    values = [place for place in places if _VALUE.fullmatch(headings[place])]
    pairs = _pairs(headings)
    if pairs and (len(pairs) == 1 or len(set(map(str.lower, headings))) < len(headings)):
        (value,) = set(places) - set(pairs[0])
        return (*pairs[0], value) if value in values or not is_comment else None
    if len(values) == 1 and len(headings[values[0]]) > 1 and is_delimited(text) and not is_comment:
        i, j = sorted(set(places) - set(values))
        return i, j, values[0]
    return None
