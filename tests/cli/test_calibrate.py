import json

import numpy as np
import pytest
from matplotlib.image import imread

from spinpool.calibration import measure
from spinpool.learn import with_settings
from tests.support.pools import run_command
from tests.support.seeded import engine


def emulator(warp):
    return with_settings(engine, sampler="emulator", options={"warp": warp})


@pytest.mark.parametrize("sampler", ["exact", "gibbs"])
def test_a_true_sampler_shows_only_sampling_noise(sampler):
    found = measure(with_settings(engine, sampler=sampler))
    assert found.effective_beta == pytest.approx(1, abs=0.01)
    assert found.distance == pytest.approx(found.sampling_distance, rel=0.05)
    assert found.rms_offset == pytest.approx(found.offset_error, rel=0.3)


@pytest.mark.parametrize("beta", [0.3, 0.7, 2.5])
@pytest.mark.parametrize("others", [{}, {"offset": 0.05, "coupling_offset": 0.03, "gain": 0.05}])
def test_a_planted_temperature_is_recovered(beta, others):
    found = measure(emulator({"beta": beta} | others))
    assert found.effective_beta == pytest.approx(beta, rel=0.05)
    assert found.distance > found.distance_at_effective_beta


def test_offsets_are_those_that_each_qubit_shows():
    device = emulator({"offset": 0.3})
    means = device.sample(np.zeros(128), (), (), num_reads=20_000, seed=5).samples.mean(axis=0)
    assert measure(device).offsets == pytest.approx(-np.arctanh(means), abs=0.07)


def test_the_command_reports_and_plots(pool, tmp_path):
    env = {"SPINPOOL_URL": pool.url, "SPINPOOL_TOKEN": pool.token}
    ran = run_command(
        "calibrate",
        "--option",
        'warp={"beta": 0.5}',
        "--out",
        tmp_path / "c.png",
        "--json",
        env=env,
        check=True,
    )
    assert json.loads(ran.stdout)["effective_temperature"] == pytest.approx(2, rel=0.05)
    assert imread(tmp_path / "c.png").std() > 0
