import random

import pytest

from kuberth.objects.decode import from_manifest
from kuberth.objects.world import World
from kuberth.planning.copies import count_copies
from kuberth.planning.estimates import UNLIMITED, estimate, estimating_settings
from kuberth.planning.members import Member
from kuberth.pods.scheduler import Scheduler
from tests.builders import node, pod, resource


def engine(*manifests):
    return Scheduler(World(map(from_manifest, manifests)), estimating_settings(), pytest.fail)


def member(replicas=1, *amounts, **spec):
    return Member(from_manifest(pod("replica", *amounts, **spec)), replicas)


def quota(hard, used=None, **spec):
    status = {"hard": hard, "used": used or {}}
    return resource("v1", "ResourceQuota", "q", "default", spec=spec, status=status)


def test_room_is_counted_node_by_node():
    scheduler = engine(node("a", "3"), node("b", "3"), node("c", "9", unschedulable=True))
    assert estimate(scheduler, [member(1, "2")]) == 2
    assert estimate(scheduler, [member()]) == 220
    assert estimate(scheduler, [member(1, asks={"example.com/gpu": "1"})]) == 0
    assert estimate(scheduler, [member(1, "2")], assumed=[member(2, "1")]) == 1
    assert estimate(scheduler, []) == UNLIMITED
    assert estimate(engine(), []) == 0


@pytest.mark.parametrize(
    ("written", "fit", "after_two"),
    [
        (quota({"requests.cpu": "10"}, {"requests.cpu": "3"}), 7, 5),
        (quota({"pods": "1"}), 1, 0),
        (quota({"limits.cpu": "1", "memory": "1Ki"}), 64, 62),
        (quota({"cpu": "1"}, scopes=["PriorityClass"]), 64, 62),
    ],
)
def test_quotas_bind_as_far_as_the_requests_tell(written, fit, after_two):
    scheduler = engine(node("a", "64"), written)
    assert estimate(scheduler, [member(1, "1")]) == fit
    assert estimate(scheduler, [member(1, "1")], assumed=[member(2, "1")]) == after_two


@pytest.mark.parametrize("seed", range(40))
def test_packing_runs_of_sets_equals_placing_each_pod(seed):
    dice = random.Random(seed)

    def some(most):
        return [
            member(
                dice.randint(1, 4),
                dice.choice([None, "300m", "1", "3"]),
                dice.choice([None, "1Gi", "5Gi"]),
                nodeSelector=dice.choice([{}, {}, {"disk": "ssd"}]),
                tolerations=dice.choice([[], [{"operator": "Exists"}]]),
            )
            for _ in range(dice.randint(1, most))
        ]

    nodes = [
        node(
            f"n{i}",
            str(dice.randint(1, 40)),
            f"{dice.randint(4, 64)}Gi",
            labels={"disk": dice.choice(["ssd", "hdd"])},
            taints=dice.choice([[], [], ["a=b:NoSchedule"]]),
        )
        for i in range(6)
    ]
    scheduler = engine(*nodes, *(pod(f"p{i}", "2", on=f"n{i}") for i in range(4)))
    members, assumed = some(3), some(2)
    found = estimate(scheduler, members, assumed)
    for each in assumed:
        for number in range(each.replicas):
            placed = scheduler.cache.pod_info(each.copy(number))
            if (row := scheduler.schedule_one(placed).row) is not None:
                scheduler.assume(placed, row)
    assert found == count_copies(scheduler, members)
