import json

import pytest

from kuberth.files.read import read_objects


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write bytes, text or data under a name, in a working folder of the test's own."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="in"):
        if not isinstance(content, str | bytes):
            content = json.dumps(content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def read(save, warnings):
    return lambda content: list(read_objects([save(content)], warnings.append))
