"""The quick count equals placing copies one by one, and no count leaves a trace."""

import random
from collections import Counter
from dataclasses import replace

import pytest
from msgspec.structs import replace as edit

from kuberth.objects.pod import PodStatus
from kuberth.planning.copies import count_copies, place_copies
from kuberth.planning.engine import planning_scheduler
from kuberth.planning.headroom import Headroom
from kuberth.planning.members import Member
from kuberth.pods.explain.explain import explain
from tests.differential.worlds import world
from tests.pods.crowds import loaded, settings


def engine(seed, **changes):
    configured = replace(settings(seed), **changes)
    return planning_scheduler(loaded(world(seed)), configured, lambda _: None)


def members(scheduler):
    return [Member(edit(info.pod, status=PodStatus())) for info in scheduler.pending]


def one_by_one(scheduler, member, limit):
    rows = Counter()
    with scheduler.cache.trial():
        while rows.total() != limit:
            pod = scheduler.cache.pod_info(member.copy(rows.total()))
            outcome = scheduler.schedule_one(pod)
            if outcome.row is None:
                return rows, outcome.message
            scheduler.assume(pod, outcome.row)
            rows[outcome.row] += 1
    return rows, None


@pytest.mark.parametrize("seed", range(12))
def test_the_quick_count_equals_placing_one_by_one(seed):
    quick, plain, dice = engine(seed), engine(seed, fast_path=False), random.Random(seed)
    for member in (each for each in members(quick) if not each.has_own_claims):
        limit = dice.choice([None, None, 1, 7])
        rows, message = one_by_one(plain, member, limit)
        found = place_copies(quick, [member], limit)
        assert found.sets == count_copies(quick, [member], limit) == rows.total()
        assert {row: n for row, n in enumerate(found.on_nodes[0]) if n} == rows
        assert (found.stop and found.stop.message) == message


def test_the_random_worlds_take_both_ways():
    ways = Counter(
        Headroom.of(scheduler, scheduler.cache.pod_info(member.copy(0))) is None
        for scheduler in map(engine, range(12))
        for member in members(scheduler)
    )
    assert min(ways[True], ways[False]) >= 40


@pytest.mark.parametrize("seed", range(12, 18))
def test_sets_are_whole_and_leave_no_trace(seed):
    scheduler, dice = engine(seed), random.Random(seed)
    before = [explain(scheduler, info.pod) for info in scheduler.pending]
    for _ in range(10):
        chosen = dice.sample(members(scheduler), dice.choice([1, 2]))
        chosen = [replace(each, replicas=dice.randint(1, 3)) for each in chosen]
        found = place_copies(scheduler, chosen, 20)
        assert [n.sum() for n in found.on_nodes] == [found.sets * m.replicas for m in chosen]
        assert count_copies(scheduler, chosen, 20) == found.sets
    assert [explain(scheduler, info.pod) for info in scheduler.pending] == before
