"""An engine whose seed is 0 unless a test gives another."""

from spinpool import Engine
from spinpool.model.arguments import problem_terms, request_fields
from spinpool.model.request import JobRequest
from spinpool_engine.plan import make_plan


class SeededEngine(Engine):
    def sample(self, *terms, seed=0, **settings):
        return super().sample(*terms, seed=seed, **settings)


engine = SeededEngine(threads=1)
sample = engine.sample


def fields(h, edges=(), J=(), *, vartype="SPIN", offset=0.0, seed=0, **settings):
    return request_fields(problem_terms(h, edges, J, vartype, offset), settings | {"seed": seed})


def plan(*terms, **settings):
    return make_plan(JobRequest.parse(fields(*terms, **settings)))
