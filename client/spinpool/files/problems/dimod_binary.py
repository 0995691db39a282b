"""What `BinaryQuadraticModel.to_file` writes, in versions 1 and 2."""

from collections.abc import Hashable, Sequence
from typing import IO, Any

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.json_formats import as_labels, as_vartype, field, parse_json
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_EDGES, MAX_VARIABLES
from spinpool.model.problem import check_size

MAGIC = b"DIMOD"
_MOST_JSON_BYTES = 2**27
_BIASES = {"float32": "<f4", "float64": "<f8"}
_INDICES = {"int32": "<i4", "int64": "<i8", "uint32": "<u4", "uint64": "<u8"}


def _exactly(file: IO[bytes], size: int, what: str) -> bytes:
    if len(data := file.read(size)) < size:
        raise InvalidRequest(f"is cut short in its {what}")
    return data


def _json_section(file: IO[bytes], what: str) -> Any:
    size = int.from_bytes(_exactly(file, 4, what), "little")
    check_size(size, _MOST_JSON_BYTES, "bytes", what)
    return parse_json(_exactly(file, size, what))


def _dtype(header: Any, name: str, known: dict[str, str]) -> np.dtype:
    if field(header, name, str) not in known:
        raise InvalidRequest(f"must be one of {', '.join(known)}", field=name)
    return np.dtype(known[header[name]])


def _records(
    file: IO[bytes], count: int, index: np.dtype, bias: np.dtype, what: str
) -> tuple[np.ndarray, np.ndarray]:
    record = np.dtype([("index", index), ("bias", bias)])
    records = np.frombuffer(_exactly(file, count * record.itemsize, what), record)
    return records["index"].astype(np.int64), records["bias"].astype(np.float64)


def _labels(file: IO[bytes], header: Any, size: int) -> Sequence[Hashable]:
    if isinstance(labels := header.get("variables"), list):
        return as_labels(labels, size)
    if labels and _exactly(file, 4, "labels") != b"VARS":
        raise InvalidRequest("is damaged: it has no labels where its header says that they are")
    return as_labels(_json_section(file, "labels"), size) if labels else range(size)


def read_binary(file: IO[bytes]) -> Instance:
    start = _exactly(file, 10, "header")
    if start[:8] != MAGIC + b"BQM" or start[8] not in (1, 2):
        raise InvalidRequest("is a dimod file, but not a BinaryQuadraticModel of version 1 or 2")
    header = _json_section(file, "header")
    if [type(count) is int and count >= 0 for count in field(header, "shape", list)] != [True, True]:
        raise InvalidRequest("must be two counts", field="shape")
    (size, couplers), bias = header["shape"], _dtype(header, "dtype", _BIASES)
    check_size(size, MAX_VARIABLES, "variables", "shape")
    check_size(couplers, MAX_EDGES, "edges", "shape")
    offset = float(np.frombuffer(_exactly(file, bias.itemsize, "offset"), bias)[0])
    starts, h = _records(file, size, _dtype(header, "ntype", _INDICES), bias, "linear biases")
    others, J = _records(file, 2 * couplers, _dtype(header, "itype", _INDICES), bias, "couplings")

    # Each variable lists its neighbours, so every coupling is there twice.
    bounds = np.append(starts, 2 * couplers)
    if bounds[0] or (bounds[1:] < bounds[:-1]).any():
        raise InvalidRequest("is damaged: its lists of neighbours do not fit together")
    pairs = np.stack([others, np.arange(size).repeat(np.diff(bounds))], axis=1)
    lower, upper = pairs[:, 0] < pairs[:, 1], np.flatnonzero(pairs[:, 0] > pairs[:, 1])
    mirrored = upper[np.argsort(others[upper], kind="stable")]
    if len(upper) != couplers or not (
        np.array_equal(pairs[lower], pairs[mirrored, ::-1])
        and np.array_equal(J[lower], J[mirrored], equal_nan=True)
    ):
        raise InvalidRequest("is damaged: its two copies of the couplings differ")
    return Instance(
        "dimod", _labels(file, header, size), h, pairs[lower], J[lower], as_vartype(header, "vartype"), offset
    )
