"""The JSON formats: bqpjson, and dimod's. dimod's own loader can crash on a bad index, so it is not used."""

import json
from array import array
from collections.abc import Hashable
from typing import IO, Any

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.text import read_past
from spinpool.model.arrays import Floats, Indices, as_edges, as_floats
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.limits import MAX_CONTAINERS, MAX_VARIABLES
from spinpool.model.problem import Vartype, check_size

_MOST_BYTES, _MOST_LABEL_DEPTH = 2**29, 10
_TERM_KEYS = {"linear_terms": ("id", "id", "coeff"), "quadratic_terms": ("id_tail", "id_head", "coeff")}


class _Terms:
    """Takes bqpjson's terms out of a document as it is parsed. As objects they take far more room."""

    def __init__(self) -> None:
        self._numbers = {name: array("d") for name in _TERM_KEYS}

    def take(self, entry: dict[str, Any]) -> Any:
        """A term leaves behind the array that it went into."""
        name = "linear_terms" if "id" in entry else "quadratic_terms"
        numbers: list[Any] = [entry.get(key) for key in _TERM_KEYS[name]]
        if not all(
            type(number) is float or (type(number) is int and abs(number) < 2**53) for number in numbers
        ):
            return entry
        self._numbers[name].extend(numbers)
        return self._numbers[name]

    def of(self, document: Any, name: str, ids: Floats) -> tuple[Indices, Floats]:
        """Each term's two places among `ids`, and its coefficient."""
        listed, taken = field(document, name, list), self._numbers[name]
        for number in (number for number, term in enumerate(listed) if term is not taken):
            raise InvalidRequest(
                f"must have a number for each of {', '.join(dict.fromkeys(_TERM_KEYS[name]))}",
                field=f"{name}[{number}]",
            )
        if len(taken) != 3 * len(listed):
            raise InvalidRequest(f"has terms outside {name}")
        ends, order = np.asarray(taken).reshape(-1, 3)[:, :2], np.argsort(ids)
        is_good = np.isin(ends, ids).all(axis=1) & ((ends[:, 0] == ends[:, 1]) == (name == "linear_terms"))
        if not is_good.all():
            raise InvalidRequest(
                "must use ids from variable_ids, and must not couple a variable to itself",
                field=f"{name}[{is_good.argmin()}]",
            )
        return order[ids.searchsorted(ends, sorter=order)], _numbers(np.asarray(taken)[2::3], name)


def parse_json(text: str | bytes, terms: _Terms | None = None) -> Any:
    try:
        return json.loads(text, object_hook=terms.take if terms else None)
    except RecursionError:
        raise InvalidRequest("is nested too deeply") from None
    except ValueError as error:
        raise InvalidRequest(f"is not valid JSON: {error}") from None


def field(document: Any, name: str, kind: Any) -> Any:
    if not isinstance(document, dict) or not isinstance(value := document.get(name), kind):
        raise InvalidRequest("is missing, or of the wrong kind", field=name)
    return value


def _numbers(value: Any, name: str, axes: int = 1) -> Floats:
    try:
        if (numbers := as_floats(value)).ndim != axes:
            raise InvalidRequest("must be a list of numbers" if axes else "must be a number")
    except InvalidRequest as error:
        raise error.within(name) from None
    return numbers


def as_vartype(document: Any, name: str) -> Vartype:
    kinds: dict[str, Vartype] = {"spin": "SPIN", "binary": "BINARY", "boolean": "BINARY"}
    if (word := field(document, name, str).lower()) not in kinds:
        raise InvalidRequest(f"must be one of {', '.join(kinds)}, not {word!r:.40}", field=name)
    return kinds[word]


def _label(value: Any, depth: int = 0) -> Hashable:
    if isinstance(value, dict | array) or depth > _MOST_LABEL_DEPTH:
        raise InvalidRequest(f"{value!r:.40} cannot label a variable")
    return tuple(_label(part, depth + 1) for part in value) if isinstance(value, list) else value


def as_labels(values: Any, size: int) -> list[Hashable]:
    check_size(size, MAX_VARIABLES, "variables", "labels")
    if (
        not isinstance(values, list)
        or len(labels := [_label(value) for value in values]) != size
        or len(set(labels)) < size
    ):
        raise InvalidRequest(f"needs {size:,} different labels, one for each variable")
    return labels


def _read_bqpjson(document: Any, terms: _Terms) -> Instance:
    labels = as_labels(ids := field(document, "variable_ids", list), len(ids))
    scale, offset = (float(_numbers(document.get(name), name, axes=0)) for name in ("scale", "offset"))
    numbers = _numbers(ids, "variable_ids")
    (units, linear), (edges, J) = (terms.of(document, name, numbers) for name in _TERM_KEYS)
    h, vartype = np.bincount(units[:, 0], linear, len(labels)), as_vartype(document, "variable_domain")
    return Instance("bqpjson", labels, h.astype(float), edges, J, vartype).scaled(scale, offset)


def _read_dimod(document: Any) -> Instance:
    names = ("linear_biases", "quadratic_biases", "quadratic_head", "quadratic_tail")
    h, J, heads, tails = (_numbers(field(document, name, list), name) for name in names)
    stated = document.get("num_variables", len(h)), document.get("num_interactions", len(J))
    if stated != (len(h), len(J)) or not len(J) == len(heads) == len(tails):
        raise InvalidRequest("the lengths of its lists do not agree with num_variables and num_interactions")
    edges = as_edges(np.stack([heads, tails], axis=1))
    offset = float(_numbers(document.get("offset"), "offset", axes=0))
    if (edges[:, 0] == edges[:, 1]).any():
        raise InvalidRequest("couples a variable to itself, which a dimod model cannot")
    labels = as_labels(document.get("variable_labels"), len(h))
    return Instance("dimod", labels, h, edges, J, as_vartype(document, "variable_type"), offset)


def _read_text(file: IO[bytes]) -> str:
    if len(data := read_past(file, _MOST_BYTES)) > _MOST_BYTES:
        raise TooLarge(f"is over the limit of {_MOST_BYTES // 2**20} MiB for JSON")
    return data.decode("utf-8-sig")


def read_json(file: IO[bytes]) -> Instance:
    text = _read_text(file)
    check_size(text.count("[") + text.count("{"), 2 * MAX_CONTAINERS, "lists and objects", "JSON")
    document = parse_json(text, terms := _Terms())
    if isinstance(document, dict) and "variable_ids" in document:
        return _read_bqpjson(document, terms)
    if isinstance(document, dict) and "quadratic_head" in document:
        return _read_dimod(document)
    raise InvalidRequest("is JSON, but neither bqpjson nor a serialised dimod BinaryQuadraticModel")
