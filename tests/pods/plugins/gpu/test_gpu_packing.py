import random
from dataclasses import replace

import numpy as np
import pytest

import kuberth
from kuberth.api.setup import set_up
from kuberth.pods.batch import Batch
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.shares import FRACTION, GpuShare
from kuberth.pods.plugins.gpu import packing
from kuberth.pods.plugins.gpu.fragments import fragment_values
from kuberth.pods.plugins.gpu.mix import Mix, Shape
from kuberth.pods.scheduler import Scheduler
from tests import builders as b
from tests.pods.crowds import loaded
from tests.pods.loop.driver import Driver
from tests.pods.plugins.gpu import workloads
from tests.pods.plugins.gpu.workloads import CONFIG, EXAMPLE, MIXES, arrivals, manifests, node, pod
from tests.pods.plugins.judging import scores

ON = {"score": b.enable("GpuPacking")}


def decide(*objects, config=CONFIG):
    decisions = kuberth.schedule(kuberth.load(*objects), config=config).decisions
    return [(each.node, each.gpus) for each in decisions]


def holes(counts):
    demands = {
        PodRequests({}, {}, {FRACTION: part * 1000}, GpuShare(part * 1000)): n
        for part, n in counts.items()
    }
    return fragment_values(Mix(demands, Shape(1, 1000, 1, 1)))


@pytest.mark.parametrize("mix", MIXES)
def test_it_beats_best_fit_and_one_step_fragmentation(mix):
    ours = best_fit = one_step = 0
    for pods in (arrivals(mix, seed) for seed in range(2)):
        placed = zip(pods, decide(*manifests(pods)), strict=True)
        ours += sum(gpus * part for (*_, gpus, part), (where, _) in placed if where)
        best_fit += workloads.allocated(pods, workloads.best_fit)
        one_step += workloads.allocated(pods, workloads.one_step(pods))
    assert ours > max(best_fit, one_step)


def test_the_example_fits_only_when_packed():
    files = EXAMPLE / "cluster.yaml", EXAMPLE / "jobs.yaml"
    assert (None, ()) in decide(*files, config=None)
    assert (None, ()) not in decide(*files)


def test_a_fraction_leaves_the_hole_that_the_mix_can_fill():
    pods = [(1, 1, 1, part) for part in (30, 30, 70, 70)]
    assert [gpus for _, gpus in decide(*manifests(pods, [(8, 8, 2)]))] == [(0,), (1,), (0,), (1,)]


def test_thirds_share_a_device():
    pods = [(1, 1, 1, 33.3333)] * 3 + [(1, 1, 1)]
    assert [gpus for _, gpus in decide(*manifests(pods, [(8, 8, 2)]))] == [(0,)] * 3 + [(1,)]


@pytest.mark.parametrize(
    ("poor", "light", "heavy"),
    [((4, 64, 1), (2, 1, 1), (30, 1, 1)), ((32, 4, 1), (1, 2, 1), (1, 60, 1))],
)
def test_a_light_pod_leaves_the_rich_node_to_a_heavy_one(poor, light, heavy):
    assert decide(*manifests([light, heavy], [(32, 64, 1), poor])) == [("n01", (0,)), ("n00", (0,))]


def test_a_pod_without_gpus_strands_none():
    nodes = [(16, 64, 2), (64, 64, 2)]
    assert decide(*manifests([(12, 1, 0), (8, 1, 1)], nodes))[0] == ("n01", ())
    assert decide(*manifests([(12, 1, 0)], [*nodes, (12, 1, 0)])) == [("n02", ())]


def test_only_the_best_nodes_score_100():
    nodes = [node(name, 32, 64, gpus) for name, gpus in zip("abcde", (8, 1, 1, 2, 0), strict=True)]
    points = scores("GpuPacking", pod("p", 1, 1, 1), *nodes, pod("q", 8, 8, 8), points=ON)
    assert points == [0, 100, 100, 49]


def test_nodes_without_gpus_are_left_to_the_other_scores():
    pods, nodes = [(n % 3 + 1, n % 5 + 1, 0) for n in range(30)], [(16, 32, 0), (32, 64, 0)] * 2
    plain = decide(*manifests(pods, nodes), config=None)
    assert decide(*manifests(pods, nodes)) == plain
    assert decide(*manifests(pods, [*nodes, (64, 256, 8)])) == plain
    assert scores("GpuPacking", b.pod("p"), b.node("a"), b.node("b"), points=ON) == [0, 0]


def test_it_is_off_by_default_and_takes_no_arguments():
    assert scores("GpuPacking", pod("p", 1, 1, 1), node("a", 8, 8, 1)) == [0]
    with pytest.raises(kuberth.InputError, match="shapes"):
        decide(config=b.config(b.profile(args={"GpuPacking": {"shapes": 1}}, **ON)))


def test_what_comes_next_is_not_known():
    pods = arrivals("both", 5)
    half = len(pods) // 2
    turned = pods[:half] + pods[half:][::-1]
    assert decide(*manifests(turned))[:half] == decide(*manifests(pods))[:half]


def test_pods_that_fit_no_node_change_nothing():
    pods = arrivals("whole", 7)
    stuck = [(1, 1, 10**9), *[(999, 1, 1)] * 50]
    assert decide(*manifests(pods + stuck))[: len(pods)] == decide(*manifests(pods))


def test_how_many_are_to_come_is_not_known():
    pods = arrivals("both", 6)[:150]
    assert decide(*manifests(pods * 2))[:150] == decide(*manifests(pods))


def test_holes_are_priced_by_what_fills_them():
    worth = holes({300: 1, 700: 1})
    assert worth[[0, 299, 1000]].tolist() == [0, 0, 1]
    assert worth[300] + worth[700] == pytest.approx(1, abs=0.02)
    # Small ones only fill what the many large ones leave.
    worth = holes({150: 1, 800: 10})
    assert worth[[200, 800]] == pytest.approx([0, 1], abs=0.02)


@pytest.mark.parametrize(
    "counts", [{1: 1}, {999: 1}, {10: 10**6, 990: 1}, dict.fromkeys(range(5, 1000, 5), 1)]
)
def test_a_larger_hole_is_never_worth_less(counts):
    worth = holes(counts)
    assert (worth[0], worth[-1]) == (0, 1)
    assert (np.diff(worth) >= 0).all()


@pytest.mark.parametrize("seed", range(4))
def test_kept_losses_equal_fresh_ones_as_pods_of_all_shapes_come_and_go(seed):
    rng = random.Random(seed)
    nodes = [(rng.randint(1, 64), rng.randint(1, 256), n) for n in (0, 1, 2, 4, 8, 8, 40, 10**6)]
    asks = [(1, part) for part in range(5, 100, 5)] + [(gpus,) for gpus in range(5)] * 4
    shapes = [(rng.randint(0, 9), rng.randint(0, 30), *rng.choice(asks)) for _ in range(200)]
    settings = set_up(CONFIG, (), {}, None, None, print).settings
    world = loaded(manifests(shapes + rng.choices(shapes[:6], k=100), nodes))
    kept, fresh = (Scheduler(world, replace(settings, fast_path=s), print) for s in (True, False))
    pairs = list(zip(kept.pending, fresh.pending, strict=True))
    for pair in rng.sample(pairs, len(pairs)):
        fresh.cache.close(fresh.cache.nodes.all)  # So that every node counts as changed.
        fresh.cache.close(fresh.cache.nodes.none)
        for scheduler, each in zip((kept, fresh), pair, strict=True):
            Batch(scheduler).run([each])
        first, second = (
            (s.cache.row_of.get(p), s.cache.gpus.of.get(p))
            for s, p in zip((kept, fresh), pair, strict=True)
        )
        assert first == second
        if not rng.randrange(2):
            for scheduler, each in zip((kept, fresh), rng.choice(pairs), strict=True):
                if each in scheduler.cache.row_of:
                    scheduler.cache.unbind(each)
        assert (kept.cache.gpus.shared <= 10**6).all()
    assert len(kept.cache.row_of) > 10


def test_live_it_follows_the_mix_and_the_nodes():
    driver = Driver(node("a", 32, 64, 1), node("b", 4, 64, 1), config=CONFIG)
    driver.show(light := pod("light", 2, 1, 1))
    assert driver.binds() == {"light": "a"}
    driver.delete(light)
    driver.show(pod("again", 2, 1, 1), pod("heavy", 30, 1, 1))
    assert driver.binds() == {"again": "b", "heavy": "a"}
    driver.show(node("c", 64, 64, 4), node("d", 64, 64, 2))
    driver.show(pod("pair", 2, 1, 2), pod("quad", 2, 1, 4))
    assert driver.binds() == {"pair": "d", "quad": "c"}


def test_live_the_tables_outlast_small_changes(monkeypatch):
    made, real = [], packing.Losses
    monkeypatch.setattr(packing, "Losses", lambda *given: made.append(1) or real(*given))
    driver = Driver(*manifests([(1, 1, 1), (2, 1, 1)] * 30), config=CONFIG)
    assert len(driver.binds()) == 60
    driver.show(node("new", 8, 8, 1), b.service("web"), pod("odd", 3, 1, 1))
    assert (len(driver.binds()), len(made)) == (1, 1)
    driver.show(pod("large", 8, 8, 8))
    assert (len(driver.binds()), len(made)) == (1, 2)
