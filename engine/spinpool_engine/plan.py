"""Checks a request against its sampler, and settles what `auto` means for it."""

import math
from dataclasses import dataclass

import numpy as np

from spinpool.model import limits
from spinpool.model.arrays import Indices
from spinpool.model.errors import InvalidRequest, TooLarge
from spinpool.model.problem import Problem, check_size
from spinpool.model.request import JobRequest
from spinpool.model.strict import unknown_name
from spinpool_engine.analysis.elimination import why_too_wide
from spinpool_engine.analysis.exact_cost import entries_per_row
from spinpool_engine.analysis.graph import Graph, graph_of, known_graph
from spinpool_engine.analysis.paths import Obstacle, find_paths
from spinpool_engine.clamping import Clamped, clamp, require_values
from spinpool_engine.monte_carlo.effort import MAX_CHAIN_BYTES, choose_effort, worldline_room
from spinpool_engine.options import (
    EmulatorOptions,
    ExactOptions,
    MonteCarloOptions,
    Native,
    Options,
    QpuOptions,
    SweepOptions,
)
from spinpool_engine.samplers.table import (
    AUTO_EXACT_ENTRIES,
    MAX_SCALED_COUPLING,
    MAX_TRANSVERSE_RATE,
    SAMPLERS,
    SamplerSpec,
)

_SURE_ENTRIES_A_SECOND = 2**26
_LARGEST_SEARCHED_GRAPH = 200_000  # beyond it, the search for an order alone is over `auto`'s budget


@dataclass(frozen=True)
class Plan:
    """`problem` and `graph` are what the sampler sees: the request's, less any clamped variables."""

    request: JobRequest
    sampler: SamplerSpec
    engine: str  # what draws the samples: the sampler itself, or what the emulator hands its problem to
    options: Options
    problem: Problem
    graph: Graph
    clamped: Clamped | None

    @property
    def variables(self) -> Indices:
        """The request's number for each variable that the sampler sees."""
        return self.clamped.free if self.clamped else np.arange(self.graph.size)

    @property
    def wants_marginals(self) -> bool:
        return isinstance(self.options, ExactOptions) and self.options.marginals

    @property
    def result_bytes(self) -> int:
        """About what the packed result will take."""
        given = self.request.target
        per_read = 9 + given.num_variables // 8 + 8 * self.options.aggregate
        moments = 8 * (given.num_variables + len(given.edges)) * self.wants_marginals
        return 1000 + self.problem.num_rows * (16 + self.request.num_reads * per_read + moments)


def _is_set(option: object) -> bool:
    return not isinstance(option, int | float) or bool(option)


def _kind(request: JobRequest) -> tuple[str, ...]:
    return (request.sampler, *sorted(name for name, value in request.options.items() if _is_set(value)))


def is_quick_to_plan(request: JobRequest) -> bool:
    """Whether the graph has been analysed for such a request already."""
    graph = known_graph(request.target.num_variables, request.target.edges)
    return graph is not None and _kind(request) in graph.planned_for and "clamp" not in request.options


def _choose(request: JobRequest, options: Options, problem: Problem, graph: Graph) -> str:
    if isinstance(options, QpuOptions) and options.native:
        return "native"
    if request.sampler not in ("auto", "emulator"):
        return request.sampler
    if isinstance(options, EmulatorOptions) and (rate := options.transverse_rate(request.beta)):
        if rate > MAX_TRANSVERSE_RATE:
            cause = f"beta times gamma is {rate:g}, over the limit of {MAX_TRANSVERSE_RATE}"
            raise InvalidRequest(cause, field="options.gamma")
        return "path-integral"
    if isinstance(options, EmulatorOptions) and options.engine != "auto":
        return options.engine
    if isinstance(options, ExactOptions) and options.marginals:
        return "exact"
    if not isinstance(find_paths(graph), Obstacle):
        return "chain"
    entries = entries_per_row(graph) if graph.size <= _LARGEST_SEARCHED_GRAPH else None
    # Exact sampling has nothing to show at a time limit, so it must be sure to end well within it.
    budget = min(AUTO_EXACT_ENTRIES, _SURE_ENTRIES_A_SECOND * (options.time_limit or math.inf))
    return "exact" if entries and entries * problem.num_rows <= budget else "gibbs"


def _check_graph(plan: Plan) -> None:
    graph, field = plan.graph, "model" if plan.request.model else "problem.edges"
    if plan.sampler.name == "chain" and isinstance(obstacle := find_paths(graph), Obstacle):
        found = obstacle.describe(plan.variables)
        raise InvalidRequest(f"`chain` needs disjoint paths, but {found}; use `exact` or `auto`", field=field)
    if plan.sampler.name == "exact" and entries_per_row(graph) is None:
        advice = "use `gibbs` or `tempering`" + (
            ", and average their samples" if plan.wants_marginals else ""
        )
        raise InvalidRequest(f"too wide for `exact`: {why_too_wide(graph)}; {advice}", field=field)


def _check_resolution(plan: Plan) -> None:
    name, problem = plan.engine, plan.problem
    if (
        name in ("anneal", "qpu", "native")
        or (name == "chain" and problem.vartype == "SPIN")
        or not problem.J.size
    ):
        return
    if (largest := plan.request.beta * np.abs(problem.J).max()) > MAX_SCALED_COUPLING:
        raise InvalidRequest(
            f"beta times a coupling is {largest:g}; above {MAX_SCALED_COUPLING:g}, rounding drowns small "
            "terms. Lower it, or use `anneal` for low energies",
            field="problem.J",
        )


def _check_chains(plan: Plan, options: SweepOptions) -> None:
    problem, reads = plan.problem, plan.request.num_reads
    if isinstance(options, MonteCarloOptions) and options.num_sweeps and options.max_sweeps:
        raise InvalidRequest("has no use beside `num_sweeps`; give one of them", field="options.max_sweeps")
    if (states := options.initial_states) is not None:
        field, size = "options.initial_states", plan.request.target.num_variables
        wanted = (*problem.batch_shape, reads, size)
        pairs = zip(states.shape[::-1], wanted[::-1], strict=False)
        if (
            states.shape[-1:] != (size,)
            or states.ndim > len(wanted)
            or any(a not in (1, b) for a, b in pairs)
        ):
            raise InvalidRequest(
                f"shape {states.shape} does not broadcast to the samples' {wanted}", field=field
            )
        require_values(states, problem.vartype, field)
    if plan.engine not in ("chain", "exact"):
        effort = choose_effort(plan.engine, options, problem.num_rows, reads)
        if options.num_sweeps and not options.time_limit:
            updates = problem.num_rows * effort.chains * plan.graph.size * options.num_sweeps
            check_size(updates, limits.MAX_SPIN_UPDATES, "spin updates", "options.num_sweeps")
        rate = options.transverse_rate(plan.request.beta) if isinstance(options, EmulatorOptions) else 0
        spin_bytes = 3 + 8 * worldline_room(rate) if rate else 1
        if (
            needed := effort.bytes_needed(problem.num_rows, plan.graph.size, 1, spin_bytes)
        ) > MAX_CHAIN_BYTES:
            raise TooLarge(
                f"{effort.chains} chains for each row need {needed:,} bytes, over the limit of "
                f"{MAX_CHAIN_BYTES:,}; split the job, or fix the effort with `num_sweeps`",
                field="num_reads",
            )


def _check_native(plan: Plan, native: Native) -> None:
    if plan.problem.batch_shape or plan.request.beta != 1:
        raise InvalidRequest("takes one problem, with no batch axes and no `beta`", field="options.native")
    if not len(native.qubits) == len(set(native.qubits)) == plan.graph.size:
        raise InvalidRequest("needs one qubit of its own for each variable", field="options.native.qubits")


def make_plan(request: JobRequest) -> Plan:
    """Raise `InvalidRequest` unless the request can run. The answer depends on the request alone."""
    if request.sampler not in SAMPLERS:
        raise InvalidRequest(unknown_name("sampler", request.sampler, SAMPLERS), field="sampler")
    options = SAMPLERS[request.sampler].options.parse(request.options, field="options")
    clamped = clamp(request.target, options.clamp) if options.clamp else None
    problem = clamped.problem if clamped else request.target
    request.check_result_size(problem.num_rows)
    graph = graph_of(problem.num_variables, problem.edges)
    engine = _choose(request, options, problem, graph)
    plan = Plan(
        request,
        SAMPLERS[engine if request.sampler == "auto" else request.sampler],
        engine,
        options,
        problem,
        graph,
        clamped,
    )

    _check_graph(plan)
    _check_resolution(plan)
    if isinstance(options, SweepOptions):
        _check_chains(plan, options)
    if isinstance(options, QpuOptions) and options.native:
        _check_native(plan, options.native)
    if plan.wants_marginals:
        count = problem.num_rows * len(request.target.edges)
        check_size(count, limits.MAX_BATCH_FIELDS, "rows x edges", "options.marginals")
    graph.planned_for.add(_kind(request))
    return plan
