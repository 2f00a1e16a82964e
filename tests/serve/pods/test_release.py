from tests import builders as b
from tests.builders import node, pod


def test_it_follows_the_servers_release(live):
    live.start()
    live.logged("deciding as Kubernetes 1.34, by the server's version")


def test_from_1_35_a_pod_that_waits_for_a_volume_is_nominated(live):
    live.plane.start_controllers("persistentvolume-binder")
    live.create(node("a"), b.storage_class(), b.claim("data"), pod("p", "3", claims=["data"]))
    live.start("--kubernetes-version=1.35")
    nominated = live.until(lambda: live.pod("p")["status"].get("nominatedNodeName"), "a nomination")
    assert (nominated, live.bound()) == ("a", {})
    # Its own nomination must not make it hold its room twice.
    live.create(pod("beside", "1"))
    assert live.node_of("beside") == "a"
    claim = live.api.get(b.claim("data"))["metadata"]
    ref = {key: claim[key] for key in ("namespace", "name", "uid")}
    live.create(b.volume("made", on="a", claimRef=ref))
    assert live.node_of("p") == "a"
