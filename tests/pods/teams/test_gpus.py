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
