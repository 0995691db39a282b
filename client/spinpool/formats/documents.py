"""The JSON formats: bqpjson, and dimod's. dimod's own loader can crash on a bad index, so it is not used."""

import json
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from spinpool.contract.arrays import Floats, as_edges, as_floats
from spinpool.contract.errors import InvalidRequest
from spinpool.contract.limits import MAX_CONTAINERS, MAX_VARIABLES
from spinpool.contract.problem import Vartype, check_size
from spinpool.formats.instance import Instance

_MOST_LABEL_DEPTH = 10


class _Term(NamedTuple):
    """A third of the memory of the object that it stands for."""

    tail: Any
    head: Any
    coeff: Any


def _shrink(entry: dict[str, Any]) -> Any:
    if "coeff" not in entry:
        return entry
    return _Term(entry.get("id_tail", entry.get("id")), entry.get("id_head", entry.get("id")), entry["coeff"])


def parse_json(text: str | bytes) -> Any:
    try:
        return json.loads(text, object_hook=_shrink)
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
    if isinstance(value, dict | _Term) or depth > _MOST_LABEL_DEPTH:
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


def _terms(document: Any, name: str, places: dict[Hashable, int]) -> tuple[np.ndarray, Floats]:
    terms, pairs = field(document, name, list), np.empty((len(document[name]), 2), np.int64)
    for number, term in enumerate(terms):
        if not (
            isinstance(term, _Term) and all(type(end) in (int, float) and end in places for end in term[:2])
        ):
            raise InvalidRequest("needs a coeff, and ids from variable_ids", field=f"{name}[{number}]")
        if (term.tail == term.head) != (name == "linear_terms"):
            raise InvalidRequest("has the wrong number of different ids", field=f"{name}[{number}]")
        pairs[number] = places[term.tail], places[term.head]
    return pairs, _numbers([term.coeff for term in terms], name)


def _read_bqpjson(document: Any) -> Instance:
    labels = as_labels(ids := field(document, "variable_ids", list), len(ids))
    places = {label: place for place, label in enumerate(labels)}
    scale, offset = (float(_numbers(document.get(name), name, axes=0)) for name in ("scale", "offset"))
    (units, linear), (edges, J) = (
        _terms(document, name, places) for name in ("linear_terms", "quadratic_terms")
    )
    h = np.bincount(units[:, 0], linear, len(labels)).astype(float)
    return Instance(
        "bqpjson",
        labels,
        scale * h,
        edges,
        scale * J,
        as_vartype(document, "variable_domain"),
        scale * offset,
    )


def _read_dimod(document: Any) -> Instance:
    names = ("linear_biases", "quadratic_biases", "quadratic_head", "quadratic_tail")
    h, J, heads, tails = (_numbers(field(document, name, list), name) for name in names)
    stated = document.get("num_variables", len(h)), document.get("num_interactions", len(J))
    if stated != (len(h), len(J)) or not len(J) == len(heads) == len(tails):
        raise InvalidRequest("the lengths of its lists do not agree with num_variables and num_interactions")
    edges, offset = (
        as_edges(np.stack([heads, tails], axis=1)),
        float(_numbers(document.get("offset"), "offset", axes=0)),
    )
    if (edges[:, 0] == edges[:, 1]).any():
        raise InvalidRequest("couples a variable to itself, which a dimod model cannot")
    return Instance(
        "dimod",
        as_labels(document.get("variable_labels"), len(h)),
        h,
        edges,
        J,
        as_vartype(document, "variable_type"),
        offset,
    )


def read_document(text: str) -> Instance:
    check_size(text.count("[") + text.count("{"), 2 * MAX_CONTAINERS, "lists and objects", "JSON")
    document = parse_json(text)
    if isinstance(document, dict) and "variable_ids" in document:
        return _read_bqpjson(document)
    if isinstance(document, dict) and "quadratic_head" in document:
        return _read_dimod(document)
    raise InvalidRequest("is JSON, but neither bqpjson nor a serialised dimod BinaryQuadraticModel")
