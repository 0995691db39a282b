"""The container files, as far as they can be checked without a container engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

import spinpool
from spinpool_server.settings import ServerSettings
from spinpool_server.up.redis_server import find_binary
from spinpool_worker.settings import WorkerSettings
from tests.support.chip import Chip
from tests.support.pools import CHAIN, free_port, wait_until

ROOT = Path(__file__).parents[2]
SECRETS = {"SPINPOOL_TOKEN": "compose-token", "SPINPOOL_REDIS_PASSWORD": "compose-password"}
needs_compose = pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")


def compose_config(variables):
    """With these in `.env`."""
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(
            f"{name}={value}\n" for name, value in (variables | {"COMPOSE_PROFILES": "qpu"}).items()
        )
        file.flush()
        command = ["docker-compose", "--env-file", file.name, "config", "--format", "json"]
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_image_copies_files_that_exist_and_does_not_run_as_root():
    dockerfile, sent = (ROOT / "Dockerfile").read_text(), (ROOT / ".dockerignore").read_text().split()
    copied = [name for line in re.findall(r"^COPY (.*)", dockerfile, re.M) for name in line.split()[:-1]]
    assert copied and all((ROOT / name).exists() and f"!{name}" in sent for name in copied)
    assert re.findall(r"^USER (.*)", dockerfile, re.M)[-1] not in ("0", "root")


@needs_compose
@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    ran = compose_config(SECRETS | {missing: ""})
    assert ran.returncode != 0
    assert missing in ran.stderr


@needs_compose
def test_every_setting_in_the_env_file_reaches_its_service_and_logs_rotate():
    set_by_compose = {"redis_url", "redis_dir", "token", "expected_workers"}
    server, worker = (
        {f"SPINPOOL_{name.upper()}": "7" for name in {*settings.model_fields, "log_level"} - set_by_compose}
        for settings in (ServerSettings, WorkerSettings)
    )
    services = json.loads(compose_config(SECRETS | server | worker | {"SPINPOOL_WORKERS": 5}).stdout)[
        "services"
    ]
    assert server.items() <= services["server"]["environment"].items()
    assert worker.items() <= services["qpu"]["environment"].items()
    assert worker.keys() - services["worker"]["environment"].keys() == {"SPINPOOL_QPU_BETA"}
    assert services["worker"]["deploy"]["replicas"] == 5
    assert all(
        each["logging"]["options"]["max-size"] and each["healthcheck"]["start_period"]
        for each in services.values()
    )


@pytest.mark.slow
@needs_compose
@pytest.mark.skipif(not shutil.which("redis-cli"), reason="needs redis-cli")
def test_the_services_work_together_as_plain_processes(tmp_path):
    port, redis_port = str(free_port()), str(free_port())
    on_this_machine = {
        '"valkey-server"': f'"{find_binary()}"',
        '"--port", "6379"': '"--bind", "127.0.0.1", "--port", "6379"',
        "valkey-cli": "redis-cli",
        "@redis:": "@127.0.0.1:",
        "0.0.0.0": "127.0.0.1",
        '"/data"': f'"{tmp_path}"',
    }
    text = json.dumps(json.loads(compose_config(SECRETS | {"SPINPOOL_WARM_UP": 0}).stdout)["services"])
    for there, here in on_this_machine.items():
        text = text.replace(there, here)
    services = json.loads(re.sub(r"\b(6379|8765)\b", lambda m: port if m[0] == "8765" else redis_port, text))
    assert services["redis"]["volumes"] and "ports" not in services["redis"]

    path = {"PATH": f"{Path(shutil.which('spinpool') or sys.executable).parent}:{os.environ['PATH']}"}
    with Chip("zephyr", 2, 0, 0) as chip, ExitStack() as stack:
        assert services.keys() == {"redis", "server", "worker", "qpu"}
        for name in ("redis", "server", "worker", "qpu"):
            given = {variable: value for variable, value in services[name]["environment"].items() if value}
            env = os.environ | path | given | (chip.env if name == "qpu" else {})
            kind, *check = services[name]["healthcheck"]["test"]

            def passes(check=check, kind=kind, env=env):
                return not subprocess.run(
                    check, shell=kind == "CMD-SHELL", env=env, capture_output=True
                ).returncode

            assert name == "qpu" or not passes()  # both workers are on one host here
            process = stack.enter_context(subprocess.Popen(services[name]["command"], env=env))
            stack.callback(process.terminate)
            wait_until(passes, 180)
        with spinpool.Client(f"http://127.0.0.1:{port}", SECRETS["SPINPOOL_TOKEN"]) as client:
            assert client.sample(**CHAIN).guarantee == "exact"
            wait_until(lambda: client.samplers()["qpu"].workers)
            assert client.sample(**CHAIN, sampler="qpu").guarantee == "hardware"
