import pytest

import kuberth
from tests.pods.loop.driver import Driver
from tests.pods.teams.teams import GPU, node, pod, pool

TWO = node("a1", offers={GPU: "2"})


def part(name, fraction, home=None, **spec):
    return pod(name, home, "1m", notes={"gpu-fraction": fraction}, **spec)


def whole(name, count, home=None, **spec):
    return pod(name, home, "1m", asks={GPU: str(count)}, **spec)


def devices(*objects):
    return [each.gpus for each in kuberth.schedule(kuberth.load(*objects)).decisions]


def test_a_fraction_must_fit_on_one_device():
    pods = part("p", "0.6"), part("q", "0.7"), part("r", "0.5"), part("s", "0.3"), part("t", ".4")
    assert devices(TWO, *pods) == [(0,), (1,), (), (1,), (0,)]


def test_whole_requests_need_idle_devices():
    assert devices(TWO, whole("p", 2)) == [(0, 1)]
    assert devices(TWO, part("p", "0.1"), whole("q", 2), whole("r", 1)) == [(0,), (), (1,)]
    assert devices(TWO, whole("p", 2, on="a1"), part("q", "0.1")) == [()]


@pytest.mark.parametrize(
    ("owner", "evicted"), [(whole("p", 1, "a"), 2), (part("p", "0.5", "a"), 1)]
)
def test_reclaim_frees_one_device(owner, evicted):
    guests = [part(f"g{n}", "0.5", "b", on="a1") for n in range(4)]
    [made] = kuberth.schedule(kuberth.load(pool("a"), pool("b"), TWO, *guests, owner)).decisions
    assert (len(made.victims), made.gpus) == (evicted, (1,))


def test_a_saved_world_keeps_its_devices(tmp_path):
    pods = part("p", "0.5"), part("q", "0.6"), part("r", "0.2")
    kuberth.schedule(kuberth.load(TWO, *pods)).world.save(tmp_path / "saved.json")
    assert devices(tmp_path / "saved.json", part("s", "0.5")) == [(0,)]


@pytest.mark.parametrize("fraction", ["0", "1.01", "-0.5", "half", "", "nan", "50%"])
def test_a_bad_fraction(fraction):
    with pytest.raises(kuberth.InputError, match=r"Pod default/p: metadata.annotations\[gpu-fr"):
        devices(TWO, part("p", fraction))
    assert "above 0 and at most 1" in Driver(TWO, part("p", fraction)).refusal().message


def test_live_a_fraction_stays_pending():
    driver = Driver(TWO, part("p", "0.5"))
    assert "needs a device plugin" in driver.refusal().message
    driver.show(whole("q", 2))
    assert driver.binds() == {"q": "a1"}


def in_group(group, member):
    member["metadata"].setdefault("labels", {})["runai-gpu-group"] = group
    return member


def shared_by_kai(group, *members):
    return [in_group(group, each) for each in (whole(f"keeps-{group}", 1, on="a1"), *members)]


def test_a_kai_group_and_its_reservation_pod_hold_one_device():
    first = shared_by_kai("x", part("p", "0.5", on="a1"))
    second = shared_by_kai("y", part("q", "0.5", on="a1"))
    assert devices(TWO, *first, whole("w", 1), part("r", "0.5")) == [(1,), (0,)]
    assert devices(TWO, *first, *second, whole("w", 1)) == [()]


def test_a_kai_group_with_an_unknown_share_keeps_its_device():
    by_memory = pod("p", None, "1m", notes={"gpu-memory": "2000"}, on="a1")
    assert devices(TWO, *shared_by_kai("x", by_memory), whole("w", 2)) == [()]


@pytest.mark.parametrize(
    "notes", [{"gpu-memory": "2000"}, {"gpu-fraction": "0.5", "gpu-fraction-num-devices": "2"}]
)
def test_kais_other_requests_are_not_modelled(notes):
    with pytest.warns(UserWarning, match="not modelled: the annotation gpu-"):
        [made] = kuberth.schedule(kuberth.load(TWO, pod("p", None, "1m", notes=notes))).decisions
    assert made.node is None


def test_advice_counts_only_idle_devices():
    four = node("a1", offers={GPU: "4"})
    held = whole("p", 1, on="a1"), part("q", "0.5", on="a1")
    found = kuberth.explain(kuberth.load(four, *held, whole("w", 4)), "Pod/default/w")
    assert found.suggestions[0].changes == ("request 2 nvidia.com/gpu instead of 4",)
