"""Against OCM's own schemas, which check, prune and fill in defaults."""

from pathlib import Path

import pytest
import yaml

from tests.ocm import hubs
from tests.serve.ocm.hub import Hub, installed

UPSTREAM = Path(__file__).parents[4] / "shared/data/crds/ocm"


@pytest.mark.skipif(not UPSTREAM.exists(), reason="OCM's own definitions are not at hand")
def test_they_take_every_kind_of_write(plane):
    definitions = [yaml.load(each.read_text(), yaml.CSafeLoader) for each in UPSTREAM.iterdir()]
    with installed(plane, definitions), Hub(plane) as hub:
        proxy, clusters = hub.behind_proxy(), [hubs.cluster(n, {"ring": n}) for n in "ab"]
        hub.create(*hubs.everything(), *(each | {"status": None} for each in clusters))
        canary = hubs.groups(None, hubs.group("canary", ring="b"))
        app = hub.create(hubs.placement(decisionStrategy=canary, sortBy="Score"))
        hub.start("--feature-gates=SortByScore=true")
        assert hub.holds("b", "a")["lastScoreUpdateTime"]
        assert hub.decisions()[0]["status"]["decisions"][0]["score"] == 100
        hub.change(app, decisionStrategy=None, predicates=[hubs.predicate(cel=["1 +"])])
        hub.holds("")
        assert "compilation failed" in hub.condition("PlacementMisconfigured", "Misconfigured")
        bad = hubs.groups(1, hubs.group("bad", **{"a b": "c"}))
        hub.change(app, predicates=None, decisionStrategy=bad)
        assert hub.until(lambda: not hub.decisions(), "a bad group had removed every decision")
        hub.condition("PlacementSatisfied", "AllDecisionsScheduled")
        assert {each.status for each in proxy.requests} <= {200, 201, 409}
