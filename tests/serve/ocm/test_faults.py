"""A cluster that stays selected is in some decision after every single write."""

import http.client
import json
import ssl
import time
from contextlib import closing

from tests.builders import resource
from tests.ocm import hubs
from tests.ocm.hubs import GROUP, cluster, placement
from tests.serve.ocm.hub import clusters_in

DECISIONS = f"/apis/{GROUP}/v1beta1/placementdecisions"
ELECTION = (
    "--disable-leader-election=false",
    "--namespace=default",
    "--leader-election-lease-duration=3s",
    "--leader-election-renew-deadline=2500ms",
    "--leader-election-retry-period=200ms",
)


def canaries(ring, size=None):
    return hubs.groups(size, hubs.group("canary", ring=ring))


def settled(hub, *flags):
    """Returns the decisions from which `never_missing` replays."""
    rings = (cluster(name, {"ring": str(n // 2)}) for n, name in enumerate("abcd"))
    hub.create(*hubs.everything(), *rings, placement(decisionStrategy=canaries("0")))
    hub.start(*flags)
    hub.holds("a b", "c d")
    return hub.api.request("GET", DECISIONS)


def never_missing(hub, since):
    """Replays the server's history. Returns every name that a decision has had."""
    plane, final = hub.plane, hub.decisions()
    state = {each["metadata"]["name"]: each for each in since["items"]}
    seen, version = set(state), since["metadata"]["resourceVersion"]
    context = ssl.create_default_context(cafile=plane.authority.certificate)
    with closing(http.client.HTTPSConnection("127.0.0.1", plane.port, context=context)) as watch:
        path = f"{DECISIONS}?watch=1&timeoutSeconds=20&resourceVersion={version}"
        watch.request("GET", path, headers={"Authorization": f"Bearer {plane.tokens['admin']}"})
        for event in map(json.loads, watch.getresponse()):
            seen.add(name := event["object"]["metadata"]["name"])
            state[name] = event["object"]
            if event["type"] == "DELETED":
                del state[name]
            assert {name for each in state.values() for name in clusters_in(each)} >= set("abcd")
            if [state[name] for name in sorted(state)] == final:
                return seen
    raise AssertionError("the history does not lead to the present")


def test_regrouping_through_failed_and_lost_writes(hub):
    proxy = hub.behind_proxy()
    since, app = settled(hub), placement()
    faults = [
        proxy.lose_reply("POST", "placementdecisions"),
        proxy.fail("PUT", "app-decision-2/status", 500),
        proxy.lose_reply("PUT", "app-decision-1/status"),
        proxy.fail("DELETE", "placementdecisions", 500),
        proxy.fail("PATCH", "placements/app/status", 500),
    ]
    hub.change(app, decisionStrategy=canaries("1"))
    hub.holds("c d", "a b")
    hub.change(app, decisionStrategy=canaries("0", 1))
    hub.holds("a", "b", "c", "d")
    hub.create(cluster("0", {"ring": "0"}))
    hub.holds("0", "a", "b", "c", "d")
    hub.change(app, decisionStrategy=None)
    hub.holds("0 a b c d")
    assert hub.decisions()[0]["metadata"]["labels"][f"{GROUP}/decision-group-name"] == ""
    assert all(each.count for each in faults)
    assert len(never_missing(hub, since)) >= 5
    assert hub.event("DecisionDelete")["regarding"]["name"] == "app"


def test_a_write_that_keeps_failing_is_tried_ever_more_rarely(hub):
    proxy = hub.behind_proxy()
    settled(hub)
    failing = proxy.fail("PUT", "app-decision-2/status", 403, times=100)
    hub.create(cluster("e"))
    hub.until(lambda: failing.count >= 10, "the pauses had grown")
    time.sleep(1.3)
    assert failing.count == 10


def test_a_standby_finishes_what_a_killed_leader_began(hub):
    proxy = hub.behind_proxy()
    since, leader = settled(hub, *ELECTION), hub.process
    lease = resource("coordination.k8s.io/v1", "Lease", "placement-lock", "default")
    first = hub.api.get(lease)["spec"]["holderIdentity"]
    del hub.proxy
    hub.start(*ELECTION)
    held = proxy.hold("PUT", "app-decision-2/status")
    hub.change(placement(), decisionStrategy=canaries("1"))
    leader.until(lambda: held.count, "it was half way")
    assert hub.pages() == [["c", "d"], ["c", "d"], ["a", "b"]]
    leader.kill()
    hub.holds("c d", "a b")
    assert hub.api.get(lease)["spec"]["holderIdentity"] != first
    assert "app-decision-3" in never_missing(hub, since)
