"""The worker's samplers behind the client's `sample`, with no service in between."""

from spinpool.contract.packing import unpack
from spinpool.contract.request import JobRequest
from spinpool.encoding import encode_request, problem_terms
from spinpool_plan.planner import make_plan
from spinpool_worker.samplers import run_to_end


def plan(h, edges=(), J=(), *, vartype="SPIN", offset=0.0, seed=0, **settings):
    body = encode_request(problem_terms(h, edges, J, vartype, offset), settings | {"seed": seed})
    return make_plan(JobRequest.parse(unpack(body)))


def sample(*terms, **settings):
    return run_to_end(plan(*terms, **settings))
