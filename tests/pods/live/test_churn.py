"""However the cluster came to be as it is, the live engine judges as a fresh one does."""

import random

import pytest

from kuberth.objects.decode import from_manifest
from kuberth.objects.world import World
from kuberth.pods.explain import explain, explain_known
from kuberth.pods.live.actions import Bind, ClaimVolumes, Evict
from kuberth.pods.scheduler import Scheduler
from tests.builders import node, pod
from tests.differential.worlds import world
from tests.pods.crowds import settings
from tests.pods.live.driver import Driver


def key(obj):
    return obj["kind"], obj["metadata"].get("namespace"), obj["metadata"]["name"]


def versions(seed):
    """Three worlds share their names, and so give each object several versions."""
    objects = [obj for n in range(3) for obj in world(3 * seed + n)]
    # A budget that was drawn on stays lower until the watch shows it again.
    unread = ("PriorityClass", "RuntimeClass", "PodDisruptionBudget")
    return [obj for obj in objects if obj["kind"] not in unread]


def made_again(obj, turn):
    """No pod ever leaves its node, so another version of it is another pod."""
    if obj["kind"] != "Pod":
        return obj
    status = obj.get("status", {}) | {"nominatedNodeName": None}
    return obj | {"metadata": obj["metadata"] | {"uid": f"{key(obj)}{turn}"}, "status": status}


@pytest.mark.parametrize("seed", range(12))
def test_after_churn_every_pod_is_judged_as_by_a_fresh_engine(seed):
    dice, objects, state = random.Random(seed), versions(seed), {}
    driver = Driver(settings=settings(seed))
    for turn in range(25):
        shown = {key(obj): made_again(obj, turn) for obj in dice.sample(objects, 25)}
        driver.show(*shown.values())
        state |= shown
        gone = dice.sample(list(state), 5)
        driver.delete(*(state.pop(each) for each in gone))
        for action in driver.run(after=3):
            if isinstance(action, Bind) and dice.random() < 0.5:
                bound = state["Pod", action.pod.pod.namespace, action.pod.pod.name]
                state[key(bound)] = bound | {"spec": bound["spec"] | {"nodeName": action.node}}
                driver.show(state[key(bound)])
            elif isinstance(action, Bind | ClaimVolumes | Evict):
                driver.fail(action)

    live = driver.dispatcher.scheduler
    for nominee in list(live.cluster.nominated):
        live.cluster.nominate(nominee, None)
    fresh = Scheduler(World(map(from_manifest, state.values())), live.settings, lambda _: None)
    assert driver.dispatcher.mirror.assumed == {}
    assert {p.pod.key for p in live.cluster.row_of} == {p.pod.key for p in fresh.cluster.row_of}
    assert len(driver.dispatcher.backlog.tickets) == len(fresh.pending)
    for info in list(driver.dispatcher.mirror.pods.values())[::3]:
        own = fresh.cluster.world.get(type(info.pod), info.pod.name, info.pod.namespace)
        assert explain_known(live, info) == explain(fresh, own)


def test_a_standby_keeps_nothing_of_the_pods_that_have_gone():
    driver = Driver(node("a"))
    for number in range(600):
        driver.show(pod(f"p{number}"))
        driver.show(pod(f"p{number}", on="a"))
        driver.delete(pod(f"p{number}"))
    dispatcher = driver.dispatcher
    assert not dispatcher.mirror.pods
    assert not dispatcher.backlog.tickets
    assert len(dispatcher.backlog._active) < 100
