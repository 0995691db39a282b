"""Checks a request against its sampler, and settles what `auto` means for it."""

from dataclasses import dataclass

import numpy as np

from spinpool.contract.errors import InvalidRequest
from spinpool.contract.problem import Problem
from spinpool.contract.request import JobRequest
from spinpool.contract.strict import unknown_name
from spinpool_plan.catalog import SAMPLERS, SamplerSpec
from spinpool_plan.graph import Graph, graph_of, known_graph
from spinpool_plan.options import Options
from spinpool_plan.paths import Obstacle, find_paths


@dataclass(frozen=True)
class Plan:
    request: JobRequest
    sampler: SamplerSpec
    options: Options
    problem: Problem
    graph: Graph

    @property
    def result_bytes(self) -> int:
        """About what the packed result will take."""
        problem = self.request.target
        return 1000 + problem.num_rows * (16 + self.request.num_reads * (9 + problem.num_variables // 8))


def _kind(request: JobRequest) -> tuple[str, ...]:
    return (request.sampler, *sorted(request.options))


def is_quick_to_plan(request: JobRequest) -> bool:
    """Whether the graph has been analysed for such a request already."""
    graph = known_graph(request.target.num_variables, request.target.edges)
    return graph is not None and _kind(request) in graph.planned_for


def make_plan(request: JobRequest) -> Plan:
    """Raise `InvalidRequest` unless the request can run. The answer depends on the request alone."""
    if request.sampler not in SAMPLERS:
        raise InvalidRequest(unknown_name("sampler", request.sampler, SAMPLERS), field="sampler")
    options = SAMPLERS[request.sampler].options.parse(request.options, field="options")
    problem = request.target
    graph = graph_of(problem.num_variables, problem.edges)
    name = request.sampler
    if name != "neal":
        paths = find_paths(graph)
        if name == "chain" and isinstance(paths, Obstacle):
            cause = f"`chain` needs disjoint paths, but {paths.describe(np.arange(graph.size))}; use `auto`"
            raise InvalidRequest(cause, field="problem.edges")
        name = "neal" if isinstance(paths, Obstacle) else "chain"
    graph.planned_for.add(_kind(request))
    return Plan(request, SAMPLERS[name], options, problem, graph)
