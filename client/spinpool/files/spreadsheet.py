"""CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from typing import IO


def _as_text(cell: object) -> object:
    is_formula = isinstance(cell, str) and (cell[:1] in "\t\r\n" or cell.lstrip()[:1] in "=+-@") and cell
    return f"'{cell}" if is_formula else cell


def write_csv(file: IO[str], rows: Iterable[Iterable[object]]) -> None:
    """Text is quoted, so that no other separator splits it, and is marked if it could pass for a formula."""
    csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_as_text, row) for row in rows)
