"""The fast path decides as the plain pass does, and every trial can be undone."""

import random
from dataclasses import replace

import pytest

from kuberth.api.setup import set_up
from kuberth.pods.batch import Batch
from kuberth.pods.explain.explain import explain
from kuberth.pods.fastpath import resources
from kuberth.pods.scheduler import Scheduler
from tests.pods.crowds import crowd, loaded, settings, small_workloads

DEFAULTS = set_up(None, (), {}, None, None, print).settings


def decisions(seed, **changes):
    engine = Scheduler(loaded(crowd(seed)), replace(settings(seed), **changes), lambda _: None)
    return Batch(engine).run()


@pytest.mark.parametrize("seed", range(25))
def test_the_fast_path_decides_as_the_plain_pass(seed):
    quick = decisions(seed)
    assert len(quick) >= 20
    assert quick == decisions(seed, fast_path=False)


@pytest.mark.parametrize("seed", range(25, 40))
def test_compiled_rules_decide_as_the_plain_pass(seed, monkeypatch):
    pytest.importorskip("llvmlite")
    plain = decisions(seed, fast_path=False)
    monkeypatch.setattr(resources, "COMPILE_AFTER", 1)
    assert decisions(seed) == plain


@pytest.mark.parametrize("seed", range(40, 50))
def test_full_caches_change_no_decision(seed, monkeypatch):
    plain = decisions(seed, fast_path=False)
    monkeypatch.setattr(resources, "COLUMNS_KEPT", 1)
    assert decisions(seed, rule_bytes=1) == plain


@pytest.mark.parametrize("seed", range(50, 60))
def test_a_trial_leaves_no_trace(seed):
    engine = Scheduler(loaded(crowd(seed)), settings(seed), lambda _: None)
    subjects = [info.pod for info in random.Random(seed).sample(engine.pending, 8)]
    before = [explain(engine, pod) for pod in subjects]
    with engine.cache.trial():
        Batch(engine).run()
    assert [explain(engine, pod) for pod in subjects] == before


@pytest.mark.parametrize("seed", range(60, 80))
def test_a_trial_can_change_any_object_and_decides_as_a_fresh_engine_would(seed):
    dice, world = random.Random(seed), loaded(crowd(seed))
    engine = Scheduler(world, settings(seed), lambda _: None)
    subjects = [info.pod for info in dice.sample(engine.pending, 8)]
    before = [explain(engine, pod) for pod in subjects]
    # Worlds share their names, so another one has new versions of many objects, and new objects.
    others = [obj for obj in loaded(crowd(seed + 1)) if obj.kind != "Pod"]
    applied = dice.sample(others, len(others) // 2)
    kept = {(obj.kind, obj.key) for obj in applied}
    own = [obj for obj in world if obj.kind != "Pod" and (obj.kind, obj.key) not in kept]
    deleted = dice.sample(own, len(own) // 4)
    with engine.cache.trial():
        for obj in applied:
            engine.cache.apply([obj])
            engine.schedule_one(dice.choice(engine.pending))
        engine.cache.apply(deleted=deleted)
        fresh = Scheduler(engine.cache.world, settings(seed), lambda _: None)
        with engine.cache.trial():
            # A nomination to a node that was missing at first is not taken up later.
            for each in engine, fresh:
                for nominee in list(each.cache.nominated):
                    each.cache.nominate(nominee, None)
            assert Batch(engine).run() == Batch(fresh).run()
    assert [explain(engine, pod) for pod in subjects] == before


@pytest.mark.parametrize("seed", range(5))
def test_small_workloads_with_images_and_preemption_decide_as_the_plain_pass(seed):
    world = loaded(small_workloads(seed))
    quick, plain = (
        Batch(Scheduler(world, replace(DEFAULTS, fast_path=each), print)).run()
        for each in (True, False)
    )
    assert quick == plain
    assert any(each.victims for each in quick)
