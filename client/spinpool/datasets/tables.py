"""Text tables as people save them: any usual separator, with a title, headings, comments and empty rows."""

import csv
import math
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from spinpool.contract.errors import InvalidRequest
from spinpool.datasets.block import BLOCK_ENTRIES, Block, kept_columns
from spinpool.text import HASH_COMMENT, parse_number

Line = tuple[int, str]

_SEPARATORS = ";\t|, "  # a comma beside any of the first three is a decimal point
_WORDS = {"true": 1.0, "false": 0.0}
_NOT_FEATURES = ("", "label", "class", "target", "id", "index", "unnamed: 0")
_MOST_LINES_ABOVE = 50
_FEW_ROWS, _FEW_PIXELS = 4, 49
_ADVICE = "give --ignore {}, or --ignore none if every column is a feature"


def _cells(line: Line, separator: str) -> list[str]:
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


def _numbers_in(line: Line, separator: str) -> int:
    return sum(_number(cell) is not None for cell in _cells(line, separator))


def _find_separator(sample: list[Line]) -> str:
    def fit(separator: str) -> float:
        """The share of cells that are numbers, in the lines that it splits."""
        rows = [_trimmed(_cells(line, separator)) for line in sample]
        return sum(sum(_number(cell) is not None for cell in row) / len(row) for row in rows if len(row) > 1)

    return max(_SEPARATORS, key=fit) if any(map(fit, _SEPARATORS)) else ","


def _is_numbering(cells: list[str]) -> bool:
    """The headings that pandas gives columns which have no names."""
    numbers = [_number(cell) for cell in cells[not cells[0].strip() :]]
    return len(numbers) > 2 and numbers in (list(range(len(numbers))), list(range(1, len(numbers) + 1)))


def _split_off_top(sample: list[Line], separator: str) -> tuple[list[str], list[Line]]:
    """The headings, if there are any, and the lines of data."""
    above: list[str] = []
    for place, line in enumerate(sample):
        cells = _trimmed(_cells(line, separator))
        is_data = cells and 2 * _numbers_in(line, separator) >= len([cell for cell in cells if cell.strip()])
        is_title = (
            2 * len(cells) <= len(_cells(sample[-1], separator))
            and _number(cells[0] if cells else "") is None
        )
        if is_data and not is_title and not _is_numbering(cells):
            return above, sample[place:]
        above = [cell.strip() for cell in cells]
    raise InvalidRequest(
        f"has no row of numbers in its first {_MOST_LINES_ABOVE} rows; is it .npy, .npz, CSV or IDX?"
    )


def _values(line: Line, separator: str, width: int, columns: list[int]) -> list[float]:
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
            f"row {line[0]}, column {column + 1} {fault}; mend it, or give --ignore {column + 1}"
        )
    return values  # type: ignore[return-value]


def _refuse_labels(block: Block, headings: list[str]) -> None:
    """A threshold would pass a column of labels or row numbers off as a feature."""
    values = block.values
    counts_rows = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) > _FEW_ROWS)
    for place, column in enumerate(block.columns):
        is_named_so = column < len(headings) and headings[column].lower() in _NOT_FEATURES
        if counts_rows[place] or (is_named_so and not np.isin(values[:, place], (0, 1)).all()):
            why = "counts the rows" if counts_rows[place] else f"is headed {headings[column]!r}"
            raise InvalidRequest(f"column {column + 1} {why}; {_ADVICE.format(column + 1)}")
    width = values.shape[1]
    if width > _FEW_PIXELS and math.isqrt(width) ** 2 == width - 1 and not np.isin(values, (0, 1)).all():
        cause = f"has {width} columns, one more than a square image, so one may be a label"
        raise InvalidRequest(f"{cause}; {_ADVICE.format('with its number')}")


def blocks(lines: Iterator[Line], ignore: Sequence[str]) -> Iterator[Block]:
    lines = (
        line
        for line in lines
        if line[1].strip(_SEPARATORS + '"') and not re.match(rf"\s*{HASH_COMMENT}", line[1])
    )
    if not (sample := list(islice(lines, _MOST_LINES_ABOVE))):
        return
    separator = _find_separator(sample)
    headings, sample = _split_off_top(sample, separator)
    width = len(_trimmed(_cells(sample[0], separator)))
    if len(headings) == width - 1 > 1:  # R gives its row names no heading
        headings = ["", *headings]
    # Headings that are wider mean that the first row has lost cells; narrower ones are a title.
    width, headings = (
        max(width, len(headings) * (separator != " ")),
        headings if len(headings) >= width else [],
    )
    columns, rest = kept_columns(width, ignore, headings), chain(sample, lines)
    while some := list(islice(rest, max(BLOCK_ENTRIES // width, 1))):
        values = np.array([_values(line, separator, width, columns) for line in some])
        block = Block(values, [number for number, _ in some], columns)
        if "none" not in ignore:
            _refuse_labels(block, headings)
        yield block
