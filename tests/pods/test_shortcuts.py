"""Every shortcut decides as the plain pass does, and every trial can be undone."""

import random
from dataclasses import replace

import pytest

from kuberth.pods import room
from kuberth.pods.batch import Batch
from kuberth.pods.explain import explain
from kuberth.pods.scheduler import Scheduler
from tests.pods.crowds import crowd, loaded, settings


def decisions(seed, **changes):
    engine = Scheduler(loaded(crowd(seed)), replace(settings(seed), **changes), lambda _: None)
    return Batch(engine).run()


@pytest.mark.parametrize("seed", range(25))
def test_shortcuts_decide_as_the_plain_pass(seed):
    quick = decisions(seed)
    assert len(quick) >= 20
    assert quick == decisions(seed, shortcuts=False)


@pytest.mark.parametrize("seed", range(25, 40))
def test_compiled_rules_decide_as_the_plain_pass(seed, monkeypatch):
    pytest.importorskip("llvmlite")
    plain = decisions(seed, shortcuts=False)
    monkeypatch.setattr(room, "COMPILE_AFTER", 1)
    assert decisions(seed) == plain


@pytest.mark.parametrize("seed", range(40, 50))
def test_full_caches_change_no_decision(seed, monkeypatch):
    plain = decisions(seed, shortcuts=False)
    monkeypatch.setattr(room, "_ROOMS", 1)
    assert decisions(seed, kinds_kept=1) == plain


@pytest.mark.parametrize("seed", range(50, 60))
def test_a_trial_leaves_no_trace(seed):
    engine = Scheduler(loaded(crowd(seed)), settings(seed), lambda _: None)
    subjects = [info.pod for info in random.Random(seed).sample(engine.pending, 8)]
    before = [explain(engine, pod) for pod in subjects]
    with engine.cluster.trial():
        Batch(engine).run()
    assert [explain(engine, pod) for pod in subjects] == before
