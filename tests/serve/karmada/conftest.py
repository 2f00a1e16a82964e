import pytest

from tests.serve.karmada.hub import Hub, installed, small_definitions


@pytest.fixture(scope="module")
def karmada_plane(shared_plane):
    with installed(shared_plane, small_definitions()):
        yield shared_plane
    shared_plane.wipe()


@pytest.fixture
def hub(karmada_plane):
    with Hub(karmada_plane) as hub:
        yield hub
