"""Writes problems in each file format, sharing no code with the readers, and finds the public instances."""

import itertools
import json
import math
from pathlib import Path

import dimod
import pytest

INSTANCES = Path(__file__).parents[3] / "shared" / "instances"
needs_instances = pytest.mark.skipif(not INSTANCES.is_dir(), reason="needs the public instances")


def _rows(bqm, first=0, share=1):
    linear = [(v, v, bias) for v, bias in bqm.linear.items()]
    quadratic = [(min(pair), max(pair), bias * share) for pair, bias in bqm.quadratic.items()]
    return [f"{i + first} {j + first} {float(bias)!r}" for i, j, bias in linear + quadratic]


def _uai(bqm):
    def table(energies):
        return f"{len(energies)}\n" + " ".join(repr(math.exp(-energy)) for energy in energies)

    scopes = ["0", *(f"1 {v}" for v in bqm.variables), *(f"2 {a} {b}" for a, b in bqm.quadratic)]
    tables = [table([bqm.offset]), *(table([-h, h]) for h in bqm.linear.values())]
    tables += [
        table([J * a * b for a, b in itertools.product((-1, 1), repeat=2)]) for J in bqm.quadratic.values()
    ]
    return ["MARKOV", str(len(bqm)), "2 " * len(bqm), str(len(scopes)), *scopes, *tables]


def _bqpjson(bqm):
    return {
        "variable_ids": list(bqm.variables),
        "variable_domain": "spin" if bqm.vartype is dimod.SPIN else "boolean",
        "scale": 2.0,
        "offset": bqm.offset / 2,
        "linear_terms": [{"id": v, "coeff": bias / 2} for v, bias in bqm.linear.items()],
        "quadratic_terms": [
            {"id_tail": a, "id_head": b, "coeff": J / 2} for (a, b), J in bqm.quadratic.items()
        ],
    }


def written(kind, bqm):
    """A file of a model on 0, 1, 2 ...; and the model that the file stands for, and its format."""
    bqm, size = bqm.copy(), len(bqm)
    if kind in ("maxcut", "biqmac", "qbsolv", "ising", "uai"):
        bqm = dimod.BQM(
            bqm.linear, bqm.quadratic, bqm.offset, "BINARY" if kind in ("biqmac", "qbsolv") else "SPIN"
        )
    if kind in ("maxcut", "biqmac", "qbsolv", "ising", "coo"):
        bqm.offset = 0
    if kind == "maxcut":
        bqm.add_linear_from({v: -bias for v, bias in bqm.linear.items()})
    text = {
        "maxcut": lambda: [f"{size} {bqm.num_interactions}", *_rows(bqm, 1)[size:]],
        "biqmac": lambda: [f"{size} {size + bqm.num_interactions}", *_rows(bqm, 1, 0.5)],
        "qbsolv": lambda: ["c a comment", f"p qubo 0 {size} {size} {bqm.num_interactions}", *_rows(bqm)],
        "ising": lambda: _rows(bqm),
        "coo": lambda: [f"# vartype={bqm.vartype.name}", *_rows(bqm)],
        "uai": lambda: _uai(bqm),
        "bqpjson": lambda: [json.dumps(_bqpjson(bqm), indent=1)],
        "json": lambda: [json.dumps(bqm.to_serializable())],
    }
    content = "\n".join(text[kind]()).encode() if kind in text else bqm.to_file(version=int(kind[-1])).read()
    if kind in ("maxcut", "biqmac"):
        bqm = bqm.relabel_variables({v: v + 1 for v in range(size)}, inplace=False)
    return content, bqm, "dimod" if kind in ("coo", "json", "binary1", "binary2") else kind


TEXT_KINDS = ["maxcut", "biqmac", "qbsolv", "ising", "coo", "uai"]
KINDS = [*TEXT_KINDS, "bqpjson", "json", "binary1", "binary2"]
SMALL = dimod.BQM({0: 0.5, 1: -1.25, 2: 0.0}, {(0, 1): 2.5e-3, (1, 2): -3.0}, 1.5, "SPIN")
