"""Trains, tests and reports."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from spinpool.cli.console import progress_bar
from spinpool.demo import digits
from spinpool.files import pictures
from spinpool.learn import CentredMachine, corruption, field_spsa, reconstruction_error, with_settings
from spinpool.sdk.local import local

_HIDDEN_UNITS = 128
_BATCH = 256
_CORRUPTIONS = 20  # of each test image
_SHOWN = 12
_CURVE_POINTS = 10


# The matrices are small, and idle BLAS threads would spin on the cores that the pool needs.
@threadpool_limits.wrap(limits=1)
def run_demo(out: Path, *, steps: int, sampler: str, seed: int) -> dict[str, Any]:
    started = time.monotonic()
    out.mkdir(parents=True, exist_ok=True)
    train, test = digits.load()
    clean = np.tile(test, (_CORRUPTIONS, 1))
    corrupted = corruption.flip(np.random.default_rng(0), clean)
    rng, schedule = np.random.default_rng(seed), field_spsa.Schedule(steps)
    state = field_spsa.init(CentredMachine.random(rng, train, _HIDDEN_UNITS))
    # The early steps matter most, so the curve's points crowd there. They are only drawn, never acted on.
    checked = {round(steps * (point / _CURVE_POINTS) ** 2) for point in range(_CURVE_POINTS + 1)}
    curve = {}

    with progress_bar() as progress:
        bar = progress.add_task("Starting a pool", total=steps)
        with local() as client:
            pool = with_settings(client, sampler=sampler)
            for step in range(steps + 1):
                if step:
                    batch = train[rng.integers(len(train), size=_BATCH)]
                    state, _ = field_spsa.step(rng, state, pool, batch, corruption.flip(rng, batch), schedule)
                if step in checked:
                    machine = state.model.machine()
                    curve[step] = reconstruction_error(pool, machine, clean, corrupted, seed=seed)
                    progress.update(bar, description=f"Training, test error {curve[step]:.3f}")
                progress.update(bar, completed=step)
            machine.save(out / "model.npz")
            restored = machine.reconstruct(pool, corrupted[:_SHOWN], seed=seed)
        bar = progress.add_task("Training scikit-learn's BernoulliRBM, to compare", total=1)
        rbm_error = digits.rbm_error(train, clean, corrupted, _HIDDEN_UNITS, seed)
        progress.advance(bar)

    untouched = float(((corrupted - clean) ** 2).mean())
    baselines = {"doing nothing": untouched, "BernoulliRBM": rbm_error}
    pictures.draw_learning_curve(out / "learning-curve.png", curve, baselines)
    images = {"clean": clean[:_SHOWN], "corrupted": corrupted[:_SHOWN], "restored": restored}
    pictures.draw_images(out / "reconstructions.png", images)
    return {
        "test_error": curve[steps],
        "do_nothing_error": untouched,
        "bernoulli_rbm_error": rbm_error,
        "steps": steps,
        "seconds": time.monotonic() - started,
        "files": [str(out / name) for name in ("model.npz", "learning-curve.png", "reconstructions.png")],
    }


def describe(report: dict[str, Any]) -> str:
    return "\n".join(
        [
            "\nThe machine learnt to restore digits that have 10% of their pixels flipped.",
            "Error per pixel on digits that it had not seen (lower is better):",
            f"  doing nothing              {report['do_nothing_error']:.3f}",
            f"  scikit-learn BernoulliRBM  {report['bernoulli_rbm_error']:.3f}",
            f"  spinpool's machine         {report['test_error']:.3f}",
            f"\nThe demo took {report['seconds']:.0f} seconds, and wrote:",
            *(f"  {path}" for path in report["files"]),
            "Open reconstructions.png to see the digits before and after.",
            "To train on your own data, see: spinpool train --help",
        ]
    )
