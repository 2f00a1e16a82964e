"""However the cluster came to be as it is, the live engine judges as a fresh one does."""

import gc
import random
import tracemalloc

import pytest

from kuberth.objects.decode import from_manifest
from kuberth.objects.world import World
from kuberth.pods.explain.explain import explain, explain_known
from kuberth.pods.loop import live
from kuberth.pods.loop.actions import Bind, Evict, PreBind
from kuberth.pods.scheduler import Scheduler
from tests import builders as b
from tests.builders import HOSTNAME, node, pod
from tests.differential.worlds import world
from tests.pods.crowds import settings
from tests.pods.loop.driver import Driver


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
            elif isinstance(action, Bind | PreBind | Evict):
                driver.fail(action)

    engine = driver.scheduler
    for nominee in list(engine.cache.nominated):
        engine.cache.nominate(nominee, None)
    fresh = Scheduler(World(map(from_manifest, state.values())), engine.settings, lambda _: None)
    assert {p.pod.key for p in engine.cache.row_of} == {p.pod.key for p in fresh.cache.row_of}
    assert len(driver.loop.queue.pods) == len(fresh.pending)
    for info in list(driver.live.pods.values())[::3]:
        own = fresh.cache.world.get(type(info.pod), info.pod.name, info.pod.namespace)
        assert explain_known(engine, info) == explain(fresh, own)


@pytest.mark.parametrize("is_leading", [False, True])
def test_memory_stays_flat_while_pods_come_and_go(is_leading, monkeypatch):
    monkeypatch.setattr(live, "_TIDY_AFTER", 19)
    driver = Driver(node("a"), node("b"), pod("stays", "64"))

    def held_after(numbers):
        for number in numbers:
            labels, apart = {"app": f"a{number}"}, b.apart(b.pod_term(HOSTNAME, f"a{number}"))
            its = {"labels": labels, "affinity": apart, "namespace": f"n{number}"}
            driver.show(pod(f"p{number}", "1", **its))
            if is_leading:
                driver.run(after=1)
            driver.show(pod(f"p{number}", "1", on="a", **its))
            driver.delete(pod(f"p{number}", **its))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        warm, later = held_after(range(300)), held_after(range(300, 800))
    finally:
        tracemalloc.stop()
    assert later - warm < 20_000  # A leak of one small tuple for each pod is more than this.
