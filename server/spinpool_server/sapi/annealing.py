"""What a QPU's parameters mean in software: which sampler runs, and on what schedule."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from spinpool.model.arrays import Floats, Indices
from spinpool.model.errors import InvalidRequest
from spinpool.model.problem import Problem
from spinpool.model.strict import StrictModel
from spinpool.wire.solver_names import ANNEAL_SUFFIX, BOLTZMANN_SUFFIX
from spinpool_engine.samplers import quick
from spinpool_engine.samplers.qpu.ranges import native_scale
from spinpool_server.sapi.software import ANNEALING_TIME, BETA, LIMITS, NAMES
from spinpool_server.sapi.wire import Solver

# Beyond this anneal fraction a QPU's qubits no longer move, and its temperature is the one that it has there.
_FREEZE_OUT = 0.8
_OPTIMISING_SWEEPS = 2000
_SERIAL_COST = 16  # of a read that must wait for the one before
_POINTS_A_SEGMENT = 200

_Points = list[Annotated[list[float], Field(min_length=2, max_length=2)]]


def _require_within(values: Any, limit: str, field: str) -> None:
    low, high = LIMITS[limit]
    if not low <= np.min(values) <= np.max(values) <= high:
        raise InvalidRequest(f"must stay within {limit}, which is {low:g} to {high:g}", field=field)


def _require_curve(points: _Points, field: str) -> None:
    most = LIMITS[f"max_{field}_points"]
    if not 2 <= len(points) <= most:
        raise InvalidRequest(f"must have from 2 to {most} points", field=field)
    times = np.array(points)[:, 0]
    if times[0] != 0 or (times[1:] <= times[:-1]).any():
        raise InvalidRequest("its times must start at 0 and rise", field=field)


class Parameters(StrictModel):
    """They are held to the rules that D-Wave documents, so that a program that runs here runs there."""

    auto_scale: bool | None = None
    beta: float | None = Field(default=None, ge=0)
    seed: int | None = None
    annealing_time: float | None = None
    anneal_schedule: _Points | None = None
    fast_anneal: bool = False
    h_gain_schedule: _Points | None = None
    initial_state: list[float] | None = None
    reinitialize_state: bool = True
    programming_thermalization: float = 0
    readout_thermalization: float = 0
    reduce_intersample_correlation: bool = False
    flux_drift_compensation: bool = True
    num_spin_reversal_transforms: int = Field(default=0, ge=0)
    flux_biases: list[float] = Field(default_factory=list)
    anneal_offsets: list[float] = Field(default_factory=list)

    @property
    def curve(self) -> Floats:
        """The anneal's points: their times, and their anneal fractions."""
        time = ANNEALING_TIME if self.annealing_time is None else self.annealing_time
        return np.array(self.anneal_schedule or [[0, 0], [time, 1]], float).T

    def _check_schedule(self) -> None:
        if self.anneal_schedule is not None:
            _require_curve(self.anneal_schedule, "anneal_schedule")
            if self.annealing_time is not None:
                raise InvalidRequest(
                    "cannot be used together with annealing_time; give one of them", field="anneal_schedule"
                )
        (times, fractions), field = (
            self.curve,
            "anneal_schedule" if self.anneal_schedule else "annealing_time",
        )
        limit = "fast_anneal_time_range" if self.fast_anneal else "annealing_time_range"
        _require_within(times[-1], limit, field)
        if (
            fractions[0] not in (0, 1)
            or fractions[-1] != 1
            or not 0 <= fractions.min() <= fractions.max() <= 1
        ):
            raise InvalidRequest("its fraction must go from 0 or 1 to 1, and stay between them", field=field)
        if fractions[0] == 0 and (np.diff(fractions) < 0).any():
            raise InvalidRequest("the fraction of a forward anneal must never fall", field=field)
        if (np.abs(np.diff(fractions)) * LIMITS[limit][0] > np.diff(times) + 1e-9).any():
            raise InvalidRequest(f"its slope must not be over {1 / LIMITS[limit][0]:g}", field=field)
        if (fractions[0] == 1) != (self.initial_state is not None):
            raise InvalidRequest(
                "is for a reverse anneal: give it together with an anneal_schedule that starts at "
                "fraction 1, or give neither",
                field="initial_state",
            )

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_schedule()
        if (gains := self.h_gain_schedule) is not None:
            _require_curve(gains, "h_gain_schedule")
            _require_within(np.array(gains)[:, 1], "h_gain_schedule_range", "h_gain_schedule")
            if abs(gains[-1][0] - (end := self.curve[0, -1])) > 0.01:
                raise InvalidRequest(f"must end with the anneal, at time {end:g}", field="h_gain_schedule")
        for name in ("programming_thermalization", "readout_thermalization"):
            _require_within(getattr(self, name), f"{name}_range", name)
        for name in ("flux_biases", "anneal_offsets"):
            if any(getattr(self, name)):
                raise InvalidRequest("must be all zeros on a software solver", field=name)
        return self


def _sweep_times(asked: Parameters, sweeps: int) -> Floats:
    """Evenly over the time before the freeze-out. A plain forward anneal gets all of `sweeps`."""
    times, fractions = asked.curve
    fine = np.unique(np.linspace(times[:-1], times[1:], _POINTS_A_SEGMENT + 1))
    moves = np.interp((fine[:-1] + fine[1:]) / 2, times, fractions) < _FREEZE_OUT
    lengths, ends = np.diff(fine)[moves], fine[1:][moves]
    count = int(np.ceil(sweeps * lengths.sum() / (_FREEZE_OUT * times[-1]) - 1e-9))
    if not count:
        return np.zeros(0)
    elapsed = lengths.cumsum()
    wanted = elapsed[-1] * (np.arange(1, count + 1) / count)
    piece = elapsed.searchsorted(wanted)
    return ends[piece] - (elapsed[piece] - wanted)


def _start(asked: Parameters, problem: Problem, solver: Solver, active: Indices) -> np.ndarray:
    state = np.array(asked.initial_state)
    if len(state) != solver.num_qubits:
        raise InvalidRequest(
            f"must have a value for each of {solver.num_qubits} qubits", field="initial_state"
        )
    if len(unset := active[~np.isin(state[active], (-1, 0, 1))]):
        raise InvalidRequest(f"has no state for qubit {unset[0]}, which is in use", field="initial_state")
    return np.where(state[active] > 0, 1, -(problem.vartype == "SPIN")).astype(np.int8)


def as_request(
    asked: Parameters, problem: Problem, solver: Solver, active: Indices, reads: int
) -> dict[str, Any]:
    """The fields of a job, beside its problem and its number of reads."""
    scales = not asked.flux_biases if asked.auto_scale is None else asked.auto_scale
    scale, kind = native_scale(problem, LIMITS, scales, "auto_scale"), NAMES[solver.identity.name][1]
    job: dict[str, Any] = {
        "seed": asked.seed,
        "beta": (BETA if asked.beta is None else asked.beta) / scale,
        "options": {},
    }
    if asked.beta is not None or kind == BOLTZMANN_SUFFIX:
        for name in ("initial_state", "h_gain_schedule"):
            if getattr(asked, name) is not None:
                cause = (
                    "cannot be used for Boltzmann samples; drop it, or use the default solver without `beta`"
                )
                raise InvalidRequest(cause, field=name)
        return job | {"sampler": "auto"}

    times, fractions = asked.curve
    slowness = np.sqrt(times[-1] / ANNEALING_TIME)
    is_plain = not (asked.anneal_schedule or asked.h_gain_schedule or asked.fast_anneal)
    if is_plain and kind == ANNEAL_SUFFIX:
        sweeps = round(_OPTIMISING_SWEEPS * slowness)
        return {"seed": asked.seed, "sampler": "anneal", "options": {"num_sweeps": sweeps}}
    is_serial = asked.initial_state is not None and not asked.reinitialize_state
    sweeps = quick.affordable_sweeps(problem, reads * (_SERIAL_COST if is_serial else 1), slowness)
    if is_plain:
        return job | {"sampler": "quick", "options": {"num_sweeps": sweeps}}

    at = _sweep_times(asked, sweeps)
    shares = quick.beta_share(np.minimum(np.interp(at, times, fractions) / _FREEZE_OUT, 1))
    options: dict[str, Any] = {"beta_schedule": job["beta"] * shares, "proposal_acceptance_criteria": "Gibbs"}
    if asked.h_gain_schedule:
        options["h_gain_schedule"] = np.interp(at, *np.array(asked.h_gain_schedule).T)
    if asked.initial_state is not None:
        options |= {
            "initial_states": _start(asked, problem, solver, active),
            "reinitialize_state": not is_serial,
        }
    return job | {"sampler": "anneal", "options": options}
