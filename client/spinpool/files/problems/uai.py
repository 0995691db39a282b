"""UAI graphical models with two states for each variable and at most two variables in each factor.

Z is the sum of the product of the factors' weights. State 0 is spin -1, and state 1 is +1.
"""

import math
from array import array

import numpy as np

from spinpool.files.problems.instance import Instance
from spinpool.files.problems.lines import Lines
from spinpool.files.problems.triplets import MAX_TRIPLETS
from spinpool.files.problems.values import LARGEST_INDEX, parse_count
from spinpool.files.text import parse_number
from spinpool.model.errors import InvalidRequest
from spinpool.model.limits import MAX_VARIABLES


class _Words:
    def __init__(self, lines: Lines) -> None:
        self.rest, self.line = ((number, word) for number, words in lines for word in words), 0

    def take(self, what: str) -> str:
        try:
            self.line, word = next(self.rest)
        except StopIteration:
            raise InvalidRequest(f"ends after line {self.line}, where {what} should follow") from None
        return word

    def count(self, what: str, limit: int = LARGEST_INDEX) -> int:
        return parse_count(self.take(what), self.line, what, limit)

    def fault(self, cause: str) -> InvalidRequest:
        return InvalidRequest(f"line {self.line}: {cause}")

    def energy(self) -> float:
        weight = parse_number(word := self.take("a weight"))
        if weight is None or not 0 < weight < math.inf:
            raise self.fault(f"a weight must be a finite number above 0, not {word!r:.40}")
        return -math.log(weight)


def _scopes(words: _Words, size: int) -> np.ndarray:
    """Each factor's two variables, with -1 for any that it lacks."""
    scopes = array("q")
    for _ in range(words.count("the number of factors", MAX_TRIPLETS)):
        if (arity := words.count("a factor's number of variables")) > 2:
            raise words.fault(f"a factor has {arity} variables; only pairwise models can be read")
        scope = [words.count("a variable") for _ in range(arity)]
        if max(scope, default=-1) >= size or len(set(scope)) < arity:
            raise words.fault(f"a factor needs different variables from 0 to {size - 1}, not {scope}")
        scopes.extend([-1] * (2 - arity) + scope)
    return np.asarray(scopes).reshape(-1, 2)


def read_uai(lines: Lines) -> Instance:
    words = _Words(lines)
    if words.take("MARKOV").upper() not in ("MARKOV", "BAYES"):
        raise words.fault("a UAI file starts with MARKOV or BAYES")
    size = words.count("the number of variables", MAX_VARIABLES)
    for variable in range(size):
        if (states := words.count("a number of states")) != 2:
            raise words.fault(f"variable {variable} has {states} states; only binary models can be read")
    scopes, energies = _scopes(words, size), array("d")
    for length in (2 ** (scopes >= 0).sum(axis=1)).tolist():
        if (stated := words.count("a table's length")) != length:
            raise words.fault(f"this factor's table must have {length} weights, not {stated}")
        table = [words.energy() for _ in range(length)]
        energies.extend(table * (4 // length))  # the last variable runs fastest
    if extra := next(words.rest, None):
        raise InvalidRequest(f"line {extra[0]}: {extra[1]!r:.40} comes after the last table")

    spins = np.array([[1, -1, -1, 1], [1, -1, 1, -1], [1, 1, -1, -1], [1, 1, 1, 1]])  # 1, first, second, both
    terms = np.asarray(energies).reshape(-1, 4) @ spins / 4
    h, is_pair = np.bincount(scopes[scopes >= 0], terms[:, 1:3][scopes >= 0], size), scopes[:, 0] >= 0
    offset = float(terms[:, 0].sum())
    return Instance("uai", range(size), h.astype(float), scopes[is_pair], terms[is_pair, 3], "SPIN", offset)
