"""The site's configuration, on a small manual: a strict build passes, and each kind of fault fails it."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.processes import ROOT

PAGE = "# ln Z: `log_z` & its error\n\n[Up](index.md#ln-z-log_z--its-error)\n\n::: spinpool.solve\n"
SOURCE = 'def solve(h: int) -> None:\n    """Solve.\n\n    Args:\n        h: Fields.\n    """\n'


def build(folder, page=PAGE, source=SOURCE):
    shutil.copy(ROOT / "zensical.toml", folder)
    shutil.copytree(ROOT / ".ci", folder / ".ci")
    files = {"docs/index.md": page, "client/spinpool.py": source, "engine/spinpool_engine.py": ""}
    for name, text in files.items():
        (folder / name).parent.mkdir()
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "zensical", "build", "--strict"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_a_sound_page_has_githubs_anchors_and_loads_nothing_from_another_host(tmp_path):
    assert (built := build(tmp_path)).returncode == 0, built.stderr
    html = (tmp_path / "site/index.html").read_text()
    assert 'id="ln-z-log_z--its-error"' in html and "Fields." in html
    assert not re.findall(r"<(?:link|script|img)\b[^>]*//[^>]*>", html)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        ({"page": PAGE.replace("index.md", "gone.md")}, "page does not exist"),
        ({"page": PAGE.replace("#ln-z", "#gone")}, "anchor does not exist"),
        ({"page": PAGE.replace("spinpool.solve", "spinpool.gone")}, "spinpool.gone"),
        ({"source": SOURCE.replace("h: Fields", "gone (int): Fields")}, "'gone' does not appear"),
    ],
    ids=["link", "anchor", "target", "argument"],
)
def test_a_fault_fails_the_build(tmp_path, fault, complaint):
    built = build(tmp_path, **fault)
    assert built.returncode != 0 and complaint in built.stdout + built.stderr
