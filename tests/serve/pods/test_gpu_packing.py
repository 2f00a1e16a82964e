"""GpuPacking on a real API server."""

import yaml

from tests.pods.plugins.gpu.workloads import CONFIG, node, pod


def test_whole_gpus_are_packed_and_a_fraction_waits(live):
    live.create(node("a", 64, 256, 4), node("b", 64, 256, 4))
    live.start(config=yaml.safe_load(CONFIG.read_text()))
    live.create(*(pod(f"small{n}", 4, 16, 1) for n in range(3)))
    assert {live.node_of(f"small{n}") for n in range(3)} == {"a"}
    live.create(pod("large", 32, 128, 4), pod("half", 1, 1, 1, 50))
    assert live.node_of("large") == "b"
    live.condition("half", saying="needs a device plugin")
