import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spinpool import Engine, estimator
from spinpool.estimator import BoltzmannEstimator
from spinpool.model.errors import QuotaExceeded
from tests.support.laws import all_states, machine_law

IMAGES, LABELS = load_digits(return_X_y=True)


@pytest.mark.filterwarnings("ignore:with binarize")
def test_it_passes_scikit_learns_checks(pool, monkeypatch):
    monkeypatch.setenv("SPINPOOL_URL", pool.url)
    monkeypatch.setenv("SPINPOOL_TOKEN", pool.token)
    outcomes = check_estimator(BoltzmannEstimator(4, steps=3), on_skip=None)
    estimator._default_pool.cache_clear()
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_its_features_serve_a_pipeline(pool):
    machine = BoltzmannEstimator(64, steps=300, binarize=7.5, pool=pool, random_state=0)
    pipeline = make_pipeline(machine, LogisticRegression(C=10, max_iter=1000)).fit(
        IMAGES[:1500], LABELS[:1500]
    )
    assert pipeline.score(IMAGES[1500:], LABELS[1500:]) > 0.82


def test_a_search_by_likelihood_prefers_the_trained_machine(pool):
    machine = BoltzmannEstimator(8, binarize=7.5, pool=pool, random_state=0)
    assert GridSearchCV(machine, {"steps": [1, 100]}, cv=2).fit(IMAGES).best_params_ == {"steps": 100}


def test_features_and_scores_are_exact(pool):
    rows = all_states(3, "BINARY")
    fitted = BoltzmannEstimator(3, steps=30, learning_rate=0.3, pool=pool, random_state=0).fit(
        rows[[0, 3, 7]]
    )
    joint = machine_law(fitted.model_.W, fitted.model_.U, fitted.model_.L).probabilities.reshape(8, 8)
    assert fitted.score_samples(rows) == pytest.approx(np.log(joint.sum(axis=1)))
    assert fitted.transform(rows) == pytest.approx(joint / joint.sum(axis=1, keepdims=True) @ rows)
    ideal = fitted.set_params(sampler="emulator", options={"warp": 0}).transform(rows)
    assert ideal == pytest.approx(joint / joint.sum(axis=1, keepdims=True) @ rows, abs=0.15)


@pytest.mark.parametrize("method", ["pcd", "cd"])
def test_partial_fit_learns_from_pieces_and_goes_on_from_fit(method):
    settings = {"hidden": "none", "binarize": 7.5, "method": method, "pool": Engine(), "random_state": 0}
    streamed, test = BoltzmannEstimator(8, batch_size=50, **settings), IMAGES[1500:]
    scores = []
    for _ in range(8):
        for piece in np.split(IMAGES[:1500], 5):
            streamed.partial_fit(csr_array(piece))
        scores.append(streamed.score(test))
    assert len(streamed.losses_) == 8 * 30 and scores[-1] > max(scores[0] + 0.5, -22.5)
    fitted = BoltzmannEstimator(8, steps=30, batch_size=50, **settings).fit(IMAGES[:1500])
    before = fitted.score(test)
    assert fitted.partial_fit(IMAGES[:1500]).score(test) > before and len(fitted.losses_) == 60
    with pytest.raises(ValueError, match="call fit to start again"):
        fitted.set_params(method="spsa").partial_fit(IMAGES)


def test_with_no_threshold_it_takes_grey_levels():
    fitted = BoltzmannEstimator(4, steps=100, hidden="none", binarize=None, pool=Engine(), random_state=0)
    grey = np.tile([0.1, 0.5, 0.8], (50, 1))
    chances = np.exp(fitted.fit(grey).score_samples(states := all_states(3, "BINARY")))
    assert chances @ states == pytest.approx(grey[0], abs=0.03)
    assert fitted.transform(grey).shape == (50, 4)


def test_a_threshold_that_leaves_nothing_is_refused(pool):
    with pytest.raises(ValueError, match="turns every value into 0"):
        BoltzmannEstimator(pool=pool).fit(IMAGES / 100)


def test_a_fit_that_runs_out_of_quota_is_refused(pool):
    calls = itertools.count()

    def sample(*terms, **settings):
        if next(calls) > 8:
            raise QuotaExceeded("used up")
        return pool.sample(*terms, **settings)

    machine = BoltzmannEstimator(4, steps=30, binarize=7.5, pool=SimpleNamespace(sample=sample))
    with pytest.raises(QuotaExceeded, match=r"after \d+ steps"):
        machine.fit(IMAGES)
    assert not hasattr(machine, "model_")
