"""Copies the published builds that `vendor/libraries.json` names into the dashboard, unchanged. It needs npm.

To update a library, change its version there, run this, and run the browser tests.
"""

import json
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

VENDOR = Path(__file__).parents[1] / "server/spinpool_server/dashboard/vendor"


def fetch(name: str, version: str, files: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "pack", "--silent", f"{name}@{version}"], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).iterdir())) as package:
            contents = {Path(file).name: package.extractfile(f"package/{file}").read() for file in files}
    shutil.rmtree(VENDOR / name, ignore_errors=True)
    (VENDOR / name).mkdir()
    for file, content in contents.items():
        (VENDOR / name / file).write_bytes(content)


if __name__ == "__main__":
    for name, library in json.loads((VENDOR / "libraries.json").read_text()).items():
        fetch(name, **library)
