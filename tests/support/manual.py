"""Runs the examples on a page of the manual, in new interpreters, as a reader would."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby

import pytest

from tests.support.pools import environment_of

_SCRIPTS = {"spinpool": "spinpool.cli.main import main", "dwave": "dwave.cloud.cli import cli as main"}


def examples(page):
    """The README's `sh` block runs these tests, and test_install.py runs its demo."""
    kinds = "python" if page.name == "README.md" else "python|sh"
    return re.findall(rf"^```({kinds})\n(.*?)^```", page.read_text(), re.M | re.S)


def run_examples(page, folder, pool):
    """In order, in one folder. Python blocks with no shell block between them are one program."""
    (scripts := folder / "bin").mkdir()
    for name, call in _SCRIPTS.items():
        (scripts / name).write_text(f"#!{sys.executable}\nfrom {call}\nmain()\n")
        (scripts / name).chmod(0o755)
    env = os.environ | environment_of(pool) | {"no_proxy": "*"}
    env |= {"PATH": f"{scripts}:{os.environ['PATH']}", "DWAVE_CONFIG_FILE": str(folder / "dwave.conf")}
    for kind, blocks in groupby(examples(page), key=lambda block: block[0]):
        program = "\n".join(text for _, text in blocks)
        if "curl " in program and not shutil.which("curl"):
            pytest.skip("needs curl")
        command = [sys.executable, "-c"] if kind == "python" else ["/bin/sh", "-ec"]
        ran = subprocess.run([*command, program], cwd=folder, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr
