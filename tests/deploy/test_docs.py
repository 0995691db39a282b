"""The manual's examples run, and its links lead somewhere. Blocks marked `text` are only shown."""

import re

import pytest

from tests.support.manual import examples, run_examples
from tests.support.processes import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LONG = (
    "files.md",
    "graphs.md",
    "ocean.md",
    "training.md",
    "training-reference.md",
    "tutorial.md",
)  # they train at full size, or start many programs


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in LONG))
        for page in filter(examples, PAGES)
    ],
)
def test_examples_run(page, tmp_path, pool):
    run_examples(page, tmp_path, pool)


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
