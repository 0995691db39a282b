"""From a caller's arguments to a request's bytes. The pool does the checking; this only converts."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spinpool.contract.errors import InvalidRequest, TooLarge
from spinpool.contract.limits import MAX_BODY_BYTES
from spinpool.contract.packing import pack


def _numbers(field: str, value: ArrayLike) -> np.ndarray:
    if isinstance(value, Mapping | Set):
        cause = f"must be an array or a list, not a {type(value).__name__}: order matters, from index 0"
        raise InvalidRequest(cause, field=field)
    try:
        array = np.asarray(value)
    except ValueError:
        raise InvalidRequest("has rows of different lengths", field=field) from None
    if array.dtype.kind not in "biuf":
        raise InvalidRequest(f"must hold real numbers only, not {array.dtype.name} values", field=field)
    return array


def problem_terms(
    h: ArrayLike, edges: ArrayLike, J: ArrayLike, vartype: str, offset: ArrayLike
) -> dict[str, Any]:
    given = {"h": h, "edges": edges, "J": J, "offset": offset}
    arrays = {name: _numbers(f"problem.{name}", value) for name, value in given.items() if value is not None}
    return {"problem": {"vartype": vartype, **arrays}}


def model_terms(
    W: ArrayLike, U: ArrayLike | None, L: ArrayLike | None, visible: ArrayLike | None
) -> dict[str, Any]:
    given = {"W": W, "U": U, "L": L, "visible": visible}
    arrays = {name: _numbers(f"model.{name}", value) for name, value in given.items() if value is not None}
    return {"model": arrays}


def _plain(value: Any) -> Any:
    """Mappings with text keys, as JSON has them."""
    return {str(key): _plain(entry) for key, entry in value.items()} if isinstance(value, Mapping) else value


def encode_request(terms: dict[str, Any], settings: Mapping[str, Any]) -> bytes:
    fields = _plain(settings) | terms
    try:
        body = pack(fields)
    except (TypeError, OverflowError):
        for name, value in fields.items():
            try:
                pack(value)
            except (TypeError, OverflowError) as error:
                raise InvalidRequest(str(error), field=name) from None
        raise
    if len(body) > MAX_BODY_BYTES:
        cause = f"{len(body):,} bytes is over the limit of {MAX_BODY_BYTES // 2**20} MiB; split the job"
        raise TooLarge(cause, field="body")
    return body
