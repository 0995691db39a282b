import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from spinpool import InvalidRequest
from spinpool.model.machine import Model
from spinpool.model.request import JobRequest
from spinpool_engine.plan import make_plan
from spinpool_engine.samplers.table import SAMPLERS
from tests.support.laws import energy, machine_law


@given(st.integers(1, 3), st.integers(1, 3), st.booleans(), st.integers(0, 2**32))
def test_a_machine_becomes_the_qubo_with_its_energies(seen, hidden, joint, seed):
    rng = np.random.default_rng(seed)
    shapes = {"W": (seen, hidden), "U": (2, hidden, hidden), "L": (seen, seen)}
    given = {name: rng.normal(size=shape) * (rng.random(shape) < 0.7) for name, shape in shapes.items()}
    visible = None if joint else rng.integers(2, size=seen)
    problem = Model.parse(given | {"visible": visible}).to_problem().sparse
    assert problem.batch_shape == (2,)
    for row in range(2):
        truth = machine_law(given["W"], given["U"][row], given["L"], visible)
        energies = energy(
            truth.states,
            problem.h[row],
            problem.edges,
            np.broadcast_to(problem.J, (2, len(problem.edges)))[row],
            problem.offset,
        )
        np.testing.assert_allclose(energies, truth.energies, atol=1e-12)


NUMBERS = st.integers(-1, 2) | st.floats() | st.integers()
LISTS = st.recursive(NUMBERS, lambda inner: st.lists(inner, max_size=3), max_leaves=8)
JUNK = (
    LISTS
    | st.none()
    | st.booleans()
    | st.text(max_size=3)
    | st.dictionaries(st.text("01a", max_size=2), LISTS)
)
OPTION_NAMES = sorted({name for spec in SAMPLERS.values() for name in spec.options.model_fields})
GOOD = {
    "problem": {"h": [0, 1], "edges": [[0, 1]], "J": [1], "offset": 0, "vartype": "SPIN"},
    "model": {"W": [[1, 2]], "U": [[0, 1], [0, 0]], "L": [[1]], "visible": [[1]]},
}


@settings(max_examples=600)
@given(st.data())
def test_any_damage_to_a_request_is_accepted_or_refused_by_field(data):
    kind = data.draw(st.sampled_from(list(GOOD)))
    request = {kind: dict(GOOD[kind]), "options": {}, "sampler": data.draw(st.sampled_from(list(SAMPLERS)))}
    places = [
        (request, JobRequest.model_fields),
        (request[kind], GOOD[kind]),
        (request["options"], OPTION_NAMES),
    ]
    part, names = places[data.draw(st.integers(0, 2))]
    part[data.draw(st.sampled_from(list(names)))] = data.draw(JUNK)
    try:
        make_plan(JobRequest.parse(request))
    except InvalidRequest as refusal:
        assert refusal.field and refusal.cause
