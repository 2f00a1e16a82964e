import pytest

from tests.serve.ocm.hub import Hub, installed, small_definitions


@pytest.fixture(scope="module")
def ocm_plane(shared_plane):
    with installed(shared_plane, small_definitions()) as plane:
        yield plane


@pytest.fixture
def hub(ocm_plane):
    with Hub(ocm_plane) as hub:
        yield hub
