import pytest

from tests.prose.sample import ORIGINAL


@pytest.fixture
def notes(tmp_path):
    path = tmp_path / "CLAUDE.md"
    path.write_bytes(ORIGINAL.encode())
    return path
