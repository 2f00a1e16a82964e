"""The fast path decides as the plain pass does, and every trial can be undone."""

import random
from dataclasses import replace

import pytest

from kuberth.pods.batch import Batch
from kuberth.pods.explain.explain import explain
from kuberth.pods.fastpath import resources
from kuberth.pods.scheduler import Scheduler
from tests.pods.crowds import crowd, loaded, settings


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
