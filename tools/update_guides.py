"""Runs the manual's examples, and puts what they print and draw into the manual.

python -m tools.update_guides [PAGE ...]
"""

import shutil
import sys
import tempfile
from pathlib import Path

import spinpool
from tests.support.manual import examples, run_examples
from tests.support.processes import ROOT

IMAGES = ROOT / "docs/images"


def update(page: Path, pool: spinpool.Client) -> None:
    text = page.read_text()
    with tempfile.TemporaryDirectory() as folder:
        outputs = run_examples(page, Path(folder), pool)
        for picture in Path(folder).glob("*.png"):
            if f"images/{picture.name})" in text:
                shutil.copy(picture, IMAGES)
    for example, printed in reversed(list(zip(examples(page), outputs, strict=True))):
        if example["output"] is not None:
            text = text[: example.start("output")] + printed + text[example.end("output") :]
    page.write_text(text)


if __name__ == "__main__":
    pages = [*map(Path, sys.argv[1:])] or [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    with spinpool.local() as pool:
        for page in pages:
            if any(example["output"] is not None for example in examples(page)):
                print(page)
                update(page, pool)
