"""The manual's examples run and print what it shows, and its links lead somewhere."""

import re
import subprocess
import sys
import tomllib

import pytest

from tests.support.manual import examples, run_examples
from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
LONG = ("guides/*", "reference/files.md", "reference/ocean.md", "reference/training.md")


def name_of(page):
    return str(page.relative_to(ROOT))


def words_of(output):
    """Without the numbers, which differ between processors once a model has been trained."""
    return re.sub(r"-?\d[\d.,e+-]*", " # ", output).split()


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[pytest.mark.slow] * any(map(page.match, LONG)))
        for page in filter(examples, PAGES)
    ],
    ids=name_of,
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, pool):
    for example, printed in zip(examples(page), run_examples(page, tmp_path, pool), strict=True):
        if example["output"] is not None:
            assert words_of(printed) == words_of(example["output"]), "run python -m tools.update_guides"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ], f"{name}#{anchor}"


def test_the_sites_menu_has_every_page_and_no_other():
    menu = str(tomllib.loads((ROOT / "zensical.toml").read_text())["project"]["nav"])
    assert {ROOT / "docs" / name for name in re.findall(r"[\w/-]+\.md", menu)} == set(PAGES[2:])


@pytest.mark.slow
def test_the_readmes_picture_can_be_drawn(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/three_uses.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "three-uses.png").exists()
