"""`kuberth.schedule` predicts where `serve pods` puts each pod, and which pods it evicts."""

from copy import deepcopy

import pytest

import kuberth
from kuberth.objects.storage import PersistentVolume
from kuberth.pods.loop.actions import Bind, Evict, PreBind
from tests import builders as b
from tests.pods.loop.driver import Driver
from tests.pods.loop.worlds import random_world
from tests.pods.teams.teams import gang, pod

# Long enough for every backoff to end twice.
QUIET_SECONDS = 20


class StandInServer:
    """An API server and its controllers, whose watches show each write before the next step."""

    def __init__(self, manifests):
        self.objects = {(m["kind"], m["metadata"]["name"]): deepcopy(m) for m in manifests}
        self.were_running = set(self.bound())
        self.driver = Driver(*manifests)

    def bound(self):
        pods = {name: m["spec"] for (kind, name), m in self.objects.items() if kind == "Pod"}
        return {name: spec["nodeName"] for name, spec in pods.items() if "nodeName" in spec}

    def run(self):
        driver, loop, last_binding = self.driver, self.driver.loop, 0.0
        for _ in range(10_000):
            if driver.live.step(driver.now, 4) is None:
                if loop.due() > last_binding + QUIET_SECONDS:
                    return
                driver.now = loop.due()
            while loop.actions:
                for action in loop.take_actions():
                    match action:
                        case Bind():
                            self.bind(action.pod.pod.name, action.node)
                            last_binding = driver.now
                        case PreBind():
                            self.serve_claims(action)
                        case Evict():
                            for victim in action.victims:
                                self.evict(victim.pod.name)
        pytest.fail("the scheduler does not come to rest")

    def bind(self, name, node):
        manifest = self.objects["Pod", name]
        assert "nodeName" not in manifest["spec"]
        manifest["spec"]["nodeName"] = node
        self.driver.show(manifest)

    def serve_claims(self, action):
        for _, marked in action.changes:
            if isinstance(marked, PersistentVolume):
                name, volume = marked.spec.claim_ref.name, self.objects[marked.kind, marked.name]
            else:
                name, volume = marked.name, b.volume(f"made-{marked.name}", on=action.node)
            claim = self.objects["PersistentVolumeClaim", name]
            claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"} | (
                marked.metadata.annotations
            )
            claim["spec"]["volumeName"] = volume["metadata"]["name"]
            ref = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
            volume["spec"]["claimRef"] = ref
            claim["status"] = volume["status"] = {"phase": "Bound"}
            self.driver.show(volume, claim)

    def evict(self, name):
        manifest = self.objects.pop(("Pod", name))
        self.driver.delete(manifest)
        budget = self.objects.get(("PodDisruptionBudget", manifest["metadata"]["labels"]["app"]))
        if budget and budget["status"]["disruptionsAllowed"]:
            budget["status"]["disruptionsAllowed"] -= 1
            self.driver.show(budget)
        if name not in self.were_running:  # Its controller makes it again.
            del manifest["spec"]["nodeName"]
            manifest["metadata"]["uid"] += "-again"
            self.objects["Pod", name] = manifest
            self.driver.show(manifest)


def live(manifests):
    """The node of each pod that has one, and the running pods that were evicted."""
    server = StandInServer(manifests)
    server.run()
    assert server.driver.warnings == []
    return server.bound(), server.were_running - server.bound().keys()


def offline(manifests):
    """The same as `live` gives."""
    after = kuberth.schedule(kuberth.load(*manifests)).world.objects("Pod")
    nodes = {each["metadata"]["name"]: each["spec"].get("nodeName") for each in after}
    before = {each["metadata"]["name"] for each in manifests if each["kind"] == "Pod"}
    return {name: node for name, node in nodes.items() if node}, before - nodes.keys()


@pytest.mark.parametrize("seed", range(60))
def test_the_same_pods_run_on_the_same_nodes(seed):
    world = random_world(seed)
    assert live(world) == offline(world)


@pytest.mark.parametrize("seed", range(30))
def test_pools_that_compete_for_a_lender_get_and_reclaim_the_same_room(seed):
    world = random_world(seed, lending=True)
    assert live(world) == offline(world)


def test_pods_beyond_min_member_keep_their_own_place_in_the_queue():
    world = [b.node("n", "4"), *gang("g", 2, cpu="2", least=1), pod("x", None, "2")]
    assert live(world) == offline(world) == ({"g0": "n", "g1": "n"}, set())
