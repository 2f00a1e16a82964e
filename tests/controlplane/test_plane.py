import pytest

from tests.builders import new, resource
from tests.controlplane.client import ApiError
from tests.kube.helpers import WIDGETS


def test_a_wipe_takes_definitions_and_their_objects(plane):
    widget = new(resource("example.com/v2", "Widget", "w", meta={"finalizers": ["a.io/stay"]}))
    for _ in range(2):
        plane.api.create(WIDGETS)
        plane.api.create(widget)
        plane.wipe()
        assert ("example.com/v2", "Widget") not in plane.api.kinds()
        with pytest.raises(ApiError, match=r"^404"):
            plane.api.get(WIDGETS)
