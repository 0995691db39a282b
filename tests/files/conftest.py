import pytest

import spinpool


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def read(content, format=None, name="problem.txt", **options):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return spinpool.read(folder / name, format, **options)

    return read
