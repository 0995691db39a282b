"""schemathesis sends what the OpenAPI document allows, and much that it does not."""

import subprocess
import sys

import pytest

from tests.support.pools import CHAIN, TOKEN, Parts, new_user

CHECKS = "not_a_server_error,ignored_auth,"
CHECKS += "status_code_conformance,content_type_conformance,response_schema_conformance"
THOROUGH = ["--max-examples=25", "--phases=examples,coverage,fuzzing"]


@pytest.mark.parametrize(
    ("as_admin", "effort"),
    [
        (True, ["--max-examples=5", "--phases=examples,fuzzing"]),
        *(pytest.param(as_admin, THOROUGH, marks=pytest.mark.slow) for as_admin in (True, False)),
    ],
)
def test_no_server_error_and_no_reply_outside_the_schema(tmp_path, as_admin, effort):
    with Parts(job_timeout_seconds=1) as parts, new_user(parts.client) as user:
        parts.start_worker()
        job = user.submit(**CHAIN)
        job.result()
        known = f'[dictionaries.ids]\nvalues = ["{job.id}"]\n'
        known += '[parameters]\nid = { dictionary = "ids", probability = 0.3 }\n'
        (tmp_path / "schemathesis.toml").write_text(known)
        command = [
            sys.executable,
            "-c",
            "from schemathesis.cli import schemathesis as run; run()",
            "run",
            f"{parts.url}/openapi.json",
        ]
        command += [
            f"--checks={CHECKS}",
            *effort,
            "--seed=0",
            "--generation-database=none",
            "--no-color",
        ]
        command += [
            "--suppress-health-check=all",
            "-H",
            f"Authorization: Bearer {TOKEN if as_admin else user.token}",
        ]
        ran = subprocess.run(
            command, cwd=tmp_path, capture_output=True, text=True, env=parts.env | {"no_proxy": "*"}
        )
        assert ran.returncode == 0, ran.stdout[-6000:] + ran.stderr[-2000:]
        assert len(parts.client.jobs(user="" if as_admin else user.name)) > (5 if effort is THOROUGH else 1)
