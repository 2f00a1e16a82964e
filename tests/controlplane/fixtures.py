"""The pytest plugin. A test that asks for one of these fixtures gets the `controlplane` mark."""

import os
from contextlib import ExitStack

import pytest

from tests.controlplane.binaries import UnavailableError
from tests.controlplane.plane import ControlPlane
from tests.controlplane.proxy import FaultProxy

USERS = {"alice": ["developers"], "bob": []}


def pytest_configure(config):
    config.addinivalue_line("markers", "controlplane: runs real Kubernetes servers on loopback")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"shared_plane", "new_plane"} & set(item.fixturenames):
            item.add_marker("controlplane")


@pytest.hookimpl(wrapper=True)
def _skipping_without_binaries():
    try:
        return (yield)
    except UnavailableError as error:
        if os.environ.get("CI", "").lower() in ("true", "1"):
            raise
        pytest.skip(f"NOT CHECKED against a real control plane: {error}")


pytest_runtest_setup = pytest_runtest_call = _skipping_without_binaries


@pytest.fixture(scope="session")
def shared_plane():
    with ControlPlane(users=USERS) as plane:
        yield plane


@pytest.fixture
def plane(shared_plane):
    """The session's control plane, wiped after the test. Its users are admin, alice and bob."""
    yield shared_plane
    shared_plane.wipe()


@pytest.fixture
def proxy(plane):
    with FaultProxy(plane) as proxy:
        yield proxy


@pytest.fixture
def new_plane():
    """Starts control planes of the test's own, from ControlPlane's arguments."""
    with ExitStack() as planes:
        yield lambda **options: planes.enter_context(ControlPlane(**options))
