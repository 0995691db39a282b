"""Checked numpy arrays, from nested lists or from arrays, as pydantic field types."""

from itertools import chain
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainValidator, WithJsonSchema

from spinpool.model.array_like import as_numbers
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_MAGNITUDE

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Spins = NDArray[np.int8]

_MAX_DEPTH = 4


def position(flat_index: int | np.integer, shape: tuple[int, ...]) -> str:
    """An entry's place as it is written in JSON or Python: `[2][0]`."""
    return "".join(f"[{index}]" for index in np.unravel_index(flat_index, shape))


def require(good: NDArray[np.bool_], values: NDArray[Any], rule: str, field: str = "") -> None:
    """Refuse the first entry of `values` that is not `good`, naming its place."""
    if not good.all():
        first = np.argmin(good)
        raise InvalidRequest(f"{rule}, not {values.flat[first]:g}", field=field + position(first, good.shape))


def _from_lists(value: Any) -> Floats:
    # numpy alone would read "1" and true as numbers, and would not say which row is ragged.
    level: list[Any] = [value]
    shape: tuple[int, ...] = ()
    while level and type(level[0]) is list:
        if len(shape) == _MAX_DEPTH:
            raise InvalidRequest(f"is nested more than {_MAX_DEPTH} lists deep")
        length = len(level[0])
        if set(map(type, level)) != {list} or set(map(len, level)) != {length}:
            odd = next(i for i, row in enumerate(level) if type(row) is not list or len(row) != length)
            cause = f"must be a list of length {length}, like the first row"
            raise InvalidRequest(cause, field=position(odd, shape))
        level, shape = list(chain.from_iterable(level)), (*shape, length)
    if not set(map(type, level)) <= {int, float}:
        odd = next(i for i, entry in enumerate(level) if type(entry) not in (int, float))
        raise InvalidRequest(f"must be a number, not {level[odd]!r:.40}", field=position(odd, shape))
    try:
        return np.array(level, dtype=np.float64).reshape(shape)
    except OverflowError:
        raise InvalidRequest("holds an integer too large for a float") from None


def as_floats(value: Any) -> Floats:
    array = as_numbers(value) if isinstance(value, np.ndarray) else _from_lists(value)
    array = np.asarray(array, np.float64, order="C")
    if not array.flags.writeable:  # numba would compile every kernel again for it
        array = array.copy()
    # NaN fails both comparisons.
    if array.size and not (array.min() >= -MAX_MAGNITUDE and array.max() <= MAX_MAGNITUDE):
        require(np.isfinite(array), array, "must be finite")
        require(np.abs(array) <= MAX_MAGNITUDE, array, f"must be at most {MAX_MAGNITUDE:g} in size")
    return array


def _as_states(value: Any) -> NDArray[Any]:
    """Bytes stay bytes, since there may be a hundred million."""
    return value if type(value) is np.ndarray and value.dtype == np.int8 else as_floats(value)


def _as_betas(value: Any) -> float | Floats:
    if type(value) is float and 0 <= value <= MAX_MAGNITUDE:
        return value
    betas = as_floats(value)
    require(betas >= 0, betas, "must be at least 0")
    return betas if betas.ndim else float(betas)


def as_edges(value: Any) -> Indices:
    if not (type(value) is np.ndarray and value.dtype.kind == "i"):
        value = as_floats(value)
        whole = (value == np.floor(value)) & (np.abs(value) < 2**53)
        require(whole, value, "must be a variable's index")
    if value.shape == (0,):
        value = value.reshape(0, 2)
    if value.ndim != 2 or value.shape[1] != 2:
        raise InvalidRequest(f"must be a list of [i, j] pairs, but has shape {value.shape}")
    return value.astype(np.int64, order="C", copy=not value.flags.writeable)


def edges_from(value: Any, field: str) -> Indices:
    """`as_edges`, for anything array-like that a caller gives."""
    pairs = as_numbers(value, field)
    if pairs.dtype == bool:
        raise InvalidRequest(
            "must be [i, j] pairs, not booleans; give a matrix as `J=`, with no edges", field=field
        )
    if pairs.ndim == 2 and pairs.shape[0] == pairs.shape[1] != 2 and pairs.size:
        cause = f"must be [i, j] pairs, but has shape {pairs.shape}; give a matrix as `J=`, with no edges"
        raise InvalidRequest(cause, field=field)
    try:
        return as_edges(pairs)
    except InvalidRequest as error:
        raise error.within(field) from None


def nested_schema(item: str, depths: range) -> WithJsonSchema:
    """The JSON schema of lists of `item`, nested to any of `depths`."""
    schemas: list[dict[str, Any]] = [{"type": item}]
    while len(schemas) < depths.stop:
        schemas.append({"type": "array", "items": schemas[-1]})
    allowed = schemas[depths.start :]
    return WithJsonSchema({"anyOf": allowed} if len(allowed) > 1 else allowed[0])


# Each may have up to two batch axes in front.
Scalars = Annotated[Floats, PlainValidator(as_floats), nested_schema("number", range(3))]
Betas = Annotated[float | Floats, PlainValidator(_as_betas), nested_schema("number", range(3))]
Vectors = Annotated[Floats, PlainValidator(as_floats), nested_schema("number", range(1, 4))]
Matrices = Annotated[Floats, PlainValidator(as_floats), nested_schema("number", range(2, 5))]
Couplings = Annotated[Floats, PlainValidator(as_floats), nested_schema("number", range(1, 5))]
Edges = Annotated[Indices, PlainValidator(as_edges), nested_schema("integer", range(2, 3))]
States = Annotated[NDArray[Any], PlainValidator(_as_states), nested_schema("integer", range(1, 5))]
