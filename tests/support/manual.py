"""Runs the examples on a page of the manual, in a new interpreter, as a reader would."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.pools import environment_of

# An example, and the output that the page shows straight after it, if any.
EXAMPLE = re.compile(
    r'^```(?P<kind>python|sh)\n(?P<code>.*?)^```\n(?:\n```text title="Output"\n(?P<output>.*?)^```\n)?',
    re.M | re.S,
)
_SCRIPTS = {"spinpool": "spinpool.cli.main import main", "dwave": "dwave.cloud.cli import cli as main"}
_END_OF_EXAMPLE = "\f"


def examples(page):
    """The README's `sh` block runs these tests, and test_install.py runs its demo."""
    found = EXAMPLE.finditer(page.read_text())
    return [example for example in found if (page.name, example["kind"]) != ("README.md", "sh")]


def _as_python(example):
    if example["kind"] == "python":
        return example["code"]
    if "curl " in example["code"] and not shutil.which("curl"):
        pytest.skip("needs curl")
    return f"__import__('subprocess').run(['/bin/sh', '-ec', {example['code']!r}], check=True)"


def run_examples(page, folder, pool):
    """In order, in one folder and one Python session. Returns what each printed."""
    (scripts := folder / "bin").mkdir()
    for name, call in _SCRIPTS.items():
        (scripts / name).write_text(f"#!{sys.executable}\nfrom {call}\nmain()\n")
        (scripts / name).chmod(0o755)
    env = os.environ | environment_of(pool) | {"no_proxy": "*", "MPLBACKEND": "agg"}
    env |= {"PATH": f"{scripts}:{os.environ['PATH']}", "DWAVE_CONFIG_FILE": str(folder / "dwave.conf")}
    program = f"\nprint(end={_END_OF_EXAMPLE!r})\n".join(map(_as_python, examples(page)))
    ran = subprocess.run(
        [sys.executable, "-uc", program], cwd=folder, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.split(_END_OF_EXAMPLE)
