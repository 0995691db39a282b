"""The manual's examples run, and its links lead somewhere. Blocks marked `text` are only shown."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.pools import environment_of

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """The README's `sh` block runs these tests, and test_install.py runs its demo."""
    kinds = "python" if page.name == "README.md" else "python|sh"
    return re.findall(rf"^```({kinds})\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path, pool):
    """In order, in one folder. Python blocks with no shell block between them are one program."""
    scripts = tmp_path / "bin"
    scripts.mkdir()
    for name, call in {
        "spinpool": "spinpool.cli.main import main",
        "dwave": "dwave.cloud.cli import cli as main",
    }.items():
        (scripts / name).write_text(f"#!{sys.executable}\nfrom {call}\nmain()\n")
        (scripts / name).chmod(0o755)
    own = {
        "PATH": f"{scripts}:{os.environ['PATH']}",
        "DWAVE_CONFIG_FILE": str(tmp_path / "dwave.conf"),
        "no_proxy": "*",
    }
    for kind, blocks in groupby(examples(page), key=lambda block: block[0]):
        command = [sys.executable, "-c"] if kind == "python" else [shutil.which("bash"), "-ec"]
        program = "\n".join(text for _, text in blocks)
        env = os.environ | environment_of(pool) | own
        ran = subprocess.run([*command, program], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert ran.returncode == 0, ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
