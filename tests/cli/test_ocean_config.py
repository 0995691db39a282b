"""`spinpool ocean-config` beside a user's own Ocean settings. "Leap" is a stand-in on loopback."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.pools import environment_of, run_command
from tests.support.processes import run_program

LEAP, LEAP_TOKEN = "http://127.0.0.1:9/leap/", "leap-token"
ENDPOINTS = ("endpoint", "metadata_api_endpoint", "leap_api_endpoint")
AT_LEAP = "".join(f"{name} = {LEAP}\n" for name in ENDPOINTS)
EXTRAS = f"proxy = {LEAP}\nheaders = Cookie: secret\nsolver = Advantage\npermissive_ssl = on\nregion = eu\n"
OWN_FILES = {
    "a profile with a token": f"[prod]\ntoken = {LEAP_TOKEN}\n",
    "a profile with endpoints": f"[defaults]\ntoken = {LEAP_TOKEN}\n[prod]\n{AT_LEAP}",
    "a chosen profile": f"[defaults]\nprofile = prod\n[prod]\ntoken = {LEAP_TOKEN}\n{AT_LEAP}",
    "defaults": f"[defaults]\ntoken = {LEAP_TOKEN}\n{AT_LEAP}{EXTRAS}[prod]\n",
}
# What Ocean would use, by its own loader. Nothing is sent.
PROGRAM = """
import sys
from dwave.cloud.config import load_config
from dwave.cloud.config.models import load_config_v1
print(load_config_v1(load_config(profile=sys.argv[1] or None)).model_dump_json())
"""


@pytest.fixture
def resolve(tmp_path):
    def resolved(own_file, *, profile="", first="", env=None):
        (tmp_path / "config/dwave").mkdir(parents=True, exist_ok=True)
        (tmp_path / "config/dwave/dwave.conf").write_text(own_file)
        env = os.environ | {"XDG_CONFIG_HOME": str(tmp_path / "config")} | (env or {})
        if not first:
            return json.loads(run_program(PROGRAM, profile, cwd=tmp_path, env=env, check=True).stdout)
        command = ["/bin/sh", "-c", f'{first}\n"$@"', "sh", sys.executable, "-c", PROGRAM, profile]
        return json.loads(subprocess.check_output(command, cwd=tmp_path, env=env))

    return resolved


def assert_only_the_pool(config, pool):
    assert ({config[name] for name in ENDPOINTS}, config["token"]) == ({f"{pool.url}/sapi/"}, pool.token)
    assert not any(config[name] for name in ("proxy", "headers", "solver", "permissive_ssl"))


@pytest.mark.parametrize("own", OWN_FILES)
def test_the_file_wins_whole_and_the_users_own_profile_gets_none_of_it(pool, resolve, tmp_path, own):
    before = resolve(OWN_FILES[own], profile="prod")
    assert before["token"] == LEAP_TOKEN
    (tmp_path / "dwave.conf").write_text(run_command("ocean-config", env=environment_of(pool)).stdout)
    assert_only_the_pool(resolve(OWN_FILES[own]), pool)
    assert resolve(OWN_FILES[own], profile="prod") == before


def test_the_exports_win_whole(pool, resolve):
    exports = run_command("ocean-config", "--env", env=environment_of(pool)).stdout
    own = {"DWAVE_PROFILE": "prod", "DWAVE_API_TOKEN": LEAP_TOKEN, "DWAVE_API_PROXY": LEAP}
    assert_only_the_pool(resolve(OWN_FILES["defaults"], first=exports, env=own), pool)


@pytest.mark.parametrize("variable", ["DWAVE_API_TOKEN", "DWAVE_API_ENDPOINT", "DWAVE_API_PROXY"])
def test_no_file_is_made_for_an_environment_that_would_override_part_of_it(pool, variable):
    ran = run_command("ocean-config", env=environment_of(pool) | {variable: LEAP})
    assert (ran.returncode, ran.stdout, variable in ran.stderr) == (1, "", True)
