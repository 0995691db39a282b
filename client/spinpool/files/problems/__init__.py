"""Reads problem files. A format is guessed only where no other fits; otherwise the caller has to name it."""

import codecs
from pathlib import Path
from typing import IO, Any, get_args

import numpy as np

from spinpool.files import npz, text
from spinpool.files.atomic import PathLike
from spinpool.files.problems import (
    dimacs,
    dimod_binary,
    edge_lists,
    json_formats,
    lp,
    matrix,
    matrix_market,
    uai,
)
from spinpool.files.problems.coo import read_coo
from spinpool.files.problems.guessing import by_ending, choose_format
from spinpool.files.problems.instance import Format, Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.signatures import refuse_foreign_bytes
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Vartype
from spinpool.model.strict import unknown_name

__all__ = ["Format", "Instance", "read"]

_MOST_BYTES = 2**30


def _require(what: str, found: str | None, asked: str | None) -> None:
    if found and asked and found != asked:
        raise InvalidRequest(f"its {what} is {found}, not {asked}; drop --{what}")


def _read_lines(
    lines: Lines, name: str, format: str | None, vartype: Vartype | None, problem: int | None
) -> Instance:
    match format:
        case "lp":
            return lp.read_lp(lines)
        case "mtx":
            return matrix_market.read_matrix_market(lines, vartype)
        case "matrix":
            return matrix.read_table(lines, vartype)
        case "uai":
            return uai.read_uai(lines)
        case "dimacs":
            return dimacs.read_dimacs(lines)
        case "qbsolv":
            return edge_lists.read_qbsolv(lines)
        case "orlib":
            return edge_lists.read_orlib(lines, problem)
        case "ising" | "dimod":
            return read_coo(lines, format, vartype)
        case _:
            return edge_lists.read_edge_list(lines, name, format)


def _read_text(
    file: IO[bytes], name: str, format: str | None, vartype: Vartype | None, problem: int | None
) -> Instance:
    by_name = None if format else by_ending(name)
    lines = Lines(text.numbered_lines(file), format or by_name)
    _require("format", lines.signed_format, format)
    vartype = vartype or lines.metadata.vartype
    instance = _read_lines(lines, name, choose_format(lines, format, by_name, vartype), vartype, problem)
    lines.report_titles()
    return lines.metadata.applied(instance)


def _read(file: Any, name: str, format: str | None, vartype: Vartype | None, problem: int | None) -> Instance:
    start = file.peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith(dimod_binary.MAGIC):
        return dimod_binary.read_binary(file)
    if start.startswith((npz.NPY_START, *npz.NPZ_STARTS)):
        _require("format", "matrix", format)
        return matrix.read_array(file, start, vartype)
    refuse_foreign_bytes(start)
    if start.startswith((b"{", b"[")):
        return json_formats.read_json(file)
    return _read_text(file, name, format, vartype, problem)


def read(
    path: PathLike,
    format: Format | None = None,
    *,
    maximize: bool | None = None,
    vartype: Vartype | None = None,
    problem: int | None = None,
) -> Instance:
    r"""Read an Ising, QUBO or max-cut problem from a file.

    Many formats look alike but mean different problems. So the format is guessed only if no other fits, and
    otherwise the error lists the choices.

    Args:
        path: The file. It may be compressed as `.gz`, `.bz2` or `.xz`.
        format: One of `"maxcut"`, `"dimacs"`, `"biqmac"`, `"orlib"`, `"qubist"`, `"qbsolv"`, `"ising"`,
            `"matrix"`, `"mtx"`, `"lp"`, `"bqpjson"`, `"uai"` and `"dimod"`. By default it is worked out from
            the file's name and content.
        maximize: True if the file's objective is to be maximised, and false if it is to be minimised. By
            default it is minimised unless the file says otherwise. An objective to maximise is returned
            negated, so that the lowest energy is still the best.
        vartype: `"SPIN"` or `"BINARY"`. It is needed where the file does not say, as for a matrix.
        problem: Which problem to read from an OR-Library file that holds several, counted from 1.

    Returns:
        The problem, with the file's own names for its variables.

    Raises:
        InvalidRequest: The file is faulty, or could be read in more than one way.

    Examples:
        >>> from pathlib import Path
        >>> import spinpool
        >>> _ = Path("q.csv").write_text("-1,3\n0,-2\n")
        >>> problem = spinpool.read("q.csv", format="matrix", vartype="BINARY")
        >>> spinpool.solve(spinpool.Engine(), **problem.terms).energy
        -2.0
    """
    for what, value, kind in ("format", format, Format), ("vartype", vartype, Vartype):
        if value not in (None, *get_args(kind)):
            raise InvalidRequest(unknown_name(what, str(value), get_args(kind)), field=what)
    with text.opened(path := Path(path), _MOST_BYTES) as file, np.errstate(all="ignore"):
        instance = _read(file, text.plain_name(path), format, vartype, problem)
        _require("format", instance.format, format)
        _require("vartype", instance.vartype, vartype)
        if problem not in (None, 1) and instance.format != "orlib":
            raise InvalidRequest("holds only one problem; drop --problem")
        return (instance if maximize in (None, instance.is_negated) else instance.negated()).checked()
