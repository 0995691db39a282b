"""What is around the trainers: checkpoints, budgets, early stops and faults."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from spinpool import InvalidRequest, NoWorker, QuotaExceeded, ResultExpired
from spinpool.learn import Budget, Diverged, train
from tests.support.machines import TRAIN
from tests.support.seeded import engine

SMALL = {"units": 8, "steps": 20, "batch": 16, "checks": 4}


def failing(faults):
    """A sampler whose nth call raises `faults[n]`."""
    calls = iter(range(10**6))

    def sample(*terms, **settings):
        if fault := faults.get(next(calls)):
            raise fault
        return engine.sample(*terms, **settings)

    return SimpleNamespace(sample=sample)


def same(first, second):
    pairs = [(first.state.model.theta, second.state.model.theta), (first.losses, second.losses)]
    return all(np.array_equal(*pair) for pair in pairs) and first.validation == second.validation


@pytest.mark.parametrize("method", ["field-spsa", "spsa", "bbvi", "cd", "pcd"])
@pytest.mark.parametrize("sampler", ["auto", "gibbs"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, method, sampler):
    recipe = SMALL | {"method": method, "sampler": sampler, "start": train(engine, TRAIN, **SMALL).model}
    stopped = train(failing({10: KeyboardInterrupt}), TRAIN, checkpoint=tmp_path / "c.npz", **recipe)
    resumed = train(engine, TRAIN, checkpoint=tmp_path / "c.npz", **recipe)
    assert (stopped.ending, resumed.ending) == ("interrupted", "finished")
    assert 0 < resumed.resumed_from == len(stopped.losses) < 20
    assert same(resumed, train(engine, TRAIN, **recipe))


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"seed": 1}, "seed"),
        ({"data": TRAIN[1:]}, "data"),
        ({"sampler": "gibbs"}, "sampler"),
        ({"hidden": "none"}, "graph"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_kept(tmp_path, change, name):
    settings = SMALL | {"data": TRAIN, "checkpoint": tmp_path / "c.npz"}
    train(engine, **settings)
    before = settings["checkpoint"].read_bytes()
    with pytest.raises(InvalidRequest, match=f"with other {name}"):
        train(engine, **settings | change)
    assert settings["checkpoint"].read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:900]), "not a checkpoint"),
        (lambda path: np.savez(path, format_version=2), "upgrade"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_says_why(tmp_path, damage, cause):
    train(engine, TRAIN, checkpoint=tmp_path / "c.npz", **SMALL)
    damage(tmp_path / "c.npz")
    with pytest.raises(InvalidRequest, match=cause):
        train(engine, TRAIN, checkpoint=tmp_path / "c.npz", **SMALL)


def test_a_budget_of_calls_counts_across_resumes_and_through_bbvis_start(tmp_path):
    for calls in (7, 15):
        run = train(
            engine, TRAIN, method="bbvi", budget=Budget(calls), checkpoint=tmp_path / "c.npz", **SMALL
        )
        assert (run.ending, run.usage.calls) == ("budget spent", calls)


def test_bbvis_start_does_not_run_in_another_runs_place(tmp_path):
    train(engine, TRAIN, checkpoint=tmp_path / "c.npz", **SMALL)
    with pytest.raises(InvalidRequest, match="another run"):
        train(engine, TRAIN, method="bbvi", budget=Budget(5), checkpoint=tmp_path / "c.npz", **SMALL)


def test_a_spent_quota_keeps_the_model():
    run = train(failing({9: QuotaExceeded("used up")}), TRAIN, **SMALL)
    assert (run.ending, len(run.losses)) == ("quota spent", 7)


def test_a_budget_of_qpu_time_is_not_passed():
    def sample(*terms, **settings):
        return SimpleNamespace(
            samples=engine.sample(*terms, **settings).samples, timing={"qpu_access_time": 0.3}
        )

    run = train(SimpleNamespace(sample=sample), TRAIN, budget=Budget(qpu_seconds=1), **SMALL)
    assert (run.ending, run.usage.qpu_seconds) == ("budget spent", pytest.approx(0.9))


def test_early_stopping_returns_the_model_that_validated_best():
    recipe = {"units": 128, "steps": 400, "checks": 40, "patience": 3, "validation": 0.5}
    run = train(engine, TRAIN[:30], **recipe)
    best = min(run.validation, key=run.validation.get)
    assert (run.ending, len(run.losses)) == ("stopped early", best + 30)

    def stop_at_best(done, *_):
        if done == best:
            raise KeyboardInterrupt

    then = train(engine, TRAIN[:30], on_step=stop_at_best, **recipe | {"patience": None}).model
    assert np.array_equal(run.model.W, then.W)


def test_a_loss_of_nan_stops_the_run_and_keeps_the_last_good_step(tmp_path):
    calls = iter(range(100))

    def sample(*terms, **settings):
        return SimpleNamespace(
            samples=engine.sample(*terms, **settings).samples * (np.nan if next(calls) == 9 else 1)
        )

    with pytest.raises(Diverged, match=r"step 8 \(the loss is nan") as caught:
        train(SimpleNamespace(sample=sample), TRAIN, checkpoint=tmp_path / "c.npz", **SMALL)
    assert np.isfinite(caught.value.run.model.W).all()
    resumed = train(engine, TRAIN, checkpoint=tmp_path / "c.npz", **SMALL)
    assert resumed.resumed_from == 7 and same(resumed, train(engine, TRAIN, **SMALL))


def test_passing_faults_are_waited_out_once_the_pool_has_worked():
    faults = {3: ResultExpired("gone"), 4: NoWorker("none")}
    assert same(train(failing(faults), TRAIN, **SMALL), train(engine, TRAIN, **SMALL))
    with pytest.raises(NoWorker):
        train(failing({0: NoWorker("none")}), TRAIN, **SMALL)


def test_a_run_rides_out_a_restart_of_the_whole_pool(parts):
    worker = parts.start_worker()
    restart = threading.Thread(
        target=lambda: (parts.start_store(), parts.start_server(), parts.start_worker())
    )

    def kill_all(done, *_):
        if done == 8:
            for process in (parts.server, worker, parts.store):
                parts.kill(process)
            restart.start()

    assert same(train(parts.client, TRAIN, on_step=kill_all, **SMALL), train(engine, TRAIN, **SMALL))
    restart.join()


@pytest.mark.parametrize("method", ["cd", "spsa"])  # the second is still pretraining
def test_a_second_run_cannot_use_the_first_ones_checkpoint(tmp_path, method):
    settings = SMALL | {"checkpoint": tmp_path / "c.npz"}

    def start_another(run):
        with pytest.raises(InvalidRequest, match="another run is using"):
            train(engine, TRAIN, **settings)
        return True

    assert train(engine, TRAIN, method=method, callback=start_another, **settings).ending == "stopped early"
    assert not list(tmp_path.glob("*.lock"))
