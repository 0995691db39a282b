"""Text tables as people save them: any usual separator, with a title, headings, comments and empty rows."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from spinpool.files.datasets.chunk import CHUNK_ENTRIES, Chunk, kept_columns
from spinpool.files.text import HASH_COMMENT, TextLine, check_padding, is_numbering, parse_number
from spinpool.model.errors import InvalidRequest

_SEPARATORS = ";\t|, "  # a comma beside any of the first three is a decimal point
_WORDS = {"true": 1.0, "false": 0.0}
_COMMENT = re.compile(rf"\s*{HASH_COMMENT}")
_MOST_LINES_ABOVE = 50


def _cells(line: TextLine, separator: str) -> list[str]:
    number, text = line
    if re.fullmatch("[01]{9,}", text.strip()):  # bits with nothing between them
        return list(text.strip())
    if '"' not in text:
        return text.split() if separator == " " else text.split(separator)
    try:
        return next(csv.reader([text.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise InvalidRequest(f"row {number}: {error}") from None


def _number(cell: str) -> float | None:
    return _WORDS.get(cell.strip().lower(), parse_number(cell))


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def _numbers_in(line: TextLine, separator: str) -> int:
    return sum(_number(cell) is not None for cell in _cells(line, separator))


def _find_separator(sample: list[TextLine]) -> str:
    def fit(separator: str) -> float:
        """The share of cells that are numbers, in the lines that it splits."""
        rows = [_trimmed(_cells(line, separator)) for line in sample]
        return sum(sum(_number(cell) is not None for cell in row) / len(row) for row in rows if len(row) > 1)

    return max(_SEPARATORS, key=fit) if any(map(fit, _SEPARATORS)) else ","


def _is_numbered_heading(cells: list[str]) -> bool:
    names = cells[not cells[0].strip() :]
    return len(names) > 2 and is_numbering(names)


def _split_off_top(sample: list[TextLine], separator: str) -> tuple[list[str], list[TextLine]]:
    """The headings, if there are any, and the lines of data."""
    above: list[str] = []
    for place, line in enumerate(sample):
        cells = _trimmed(_cells(line, separator))
        is_data = cells and 2 * _numbers_in(line, separator) >= len([cell for cell in cells if cell.strip()])
        starts_with_word = not cells or _number(cells[0]) is None
        is_title = starts_with_word and 2 * len(cells) <= len(_cells(sample[-1], separator))
        if is_data and not is_title and not _is_numbered_heading(cells):
            return above, sample[place:]
        above = [cell.strip() for cell in cells]
    raise InvalidRequest(
        f"has no row of numbers in its first {_MOST_LINES_ABOVE} rows; is it .npy, .npz, CSV or IDX?"
    )


def _values(line: TextLine, separator: str, width: int, columns: list[int]) -> list[float]:
    cells = _cells(line, separator)
    if len(cells) != width and (len(cells) < width or len(_trimmed(cells)) > width):
        raise InvalidRequest(f"row {line[0]} has {len(cells)} columns, but the first has {width}")
    cells += [""] * (width - len(cells))
    try:
        if "_" not in line[1]:
            return [float(cells[column]) for column in columns]
    except ValueError:
        pass
    values = [_number(cells[column]) for column in columns]
    if None in values:
        cell = cells[column := columns[values.index(None)]].strip()
        fault = f"is {cell!r:.40}, not a number" if cell else "is empty"
        raise InvalidRequest(
            f"row {line[0]}, column {column + 1} {fault}; correct it, or give --ignore {column + 1}"
        )
    return values  # type: ignore[return-value]


def _with_content(lines: Iterator[TextLine]) -> Iterator[TextLine]:
    kept = 0
    for line in lines:
        if line[1].strip(_SEPARATORS + '"') and not _COMMENT.match(line[1]):
            kept += 1
            yield line
        else:
            check_padding(line[0], kept)


def chunks(lines: Iterator[TextLine], ignore: Sequence[str]) -> Iterator[Chunk]:
    lines = _with_content(lines)
    if not (sample := list(islice(lines, _MOST_LINES_ABOVE))):
        return
    separator = _find_separator(sample)
    headings, sample = _split_off_top(sample, separator)
    width = len(_trimmed(_cells(sample[0], separator)))
    if len(headings) == width - 1 > 1:  # R gives its row names no heading
        headings = ["", *headings]
    # Headings that are wider mean that the first row has lost cells; narrower ones are a title.
    headings = headings if len(headings) >= width else []
    width = max(width, len(headings) * (separator != " "))
    columns, rest = kept_columns(width, ignore, headings), chain(sample, lines)
    while some := list(islice(rest, max(CHUNK_ENTRIES // width, 1))):
        values = np.array([_values(line, separator, width, columns) for line in some])
        yield Chunk(values, [number for number, _ in some], columns, headings)
