"""`execute` under the real scheduler and controllers. For a long run: `pytest --plans 0:100`."""

import json
import random
import sys

from kuberth.cli.main import main
from tests.differential.plans import cluster, cordoned, ready_pods, running


def pytest_generate_tests(metafunc):
    first, _, end = metafunc.config.getoption("plans").rpartition(":")
    metafunc.parametrize("seed", range(int(first or 0), int(end)))


def test_a_plan_is_carried_out_whole_despite_a_kill(plane, seed, capfd):
    dice, api, live = random.Random(seed), plane.api, ["--kubeconfig", str(plane.kubeconfig())]
    objects, pods = cluster(dice)
    with running(plane, objects, pods):
        before = _uids(ready_pods(api))
        for question in _questions(dice, seed):
            status = main([*question, *live, "--check", "-o", "json"])
            text = capfd.readouterr().out
            plan = json.loads(text)["execution"]
            if status == 0 and (evicted := {e["uid"] for wave in plan["waves"] for e in wave}):
                break
        else:
            raise AssertionError("no plan moves a pod")
        command = ["execute", str(plane.write("plan.json", text)), *live, "--yes", "--timeout=3m"]
        first = plane.spawn(sys.executable, "-m", "kuberth", *command)
        steps = dice.randint(1, len(evicted))
        # Each eviction from the StatefulSet can block its budget for two minutes.
        first.until(lambda: first.output().count(": evicted ") >= steps, "it evicted", seconds=420)
        first.stop()
        assert "Done" not in first.output()

        assert main(command) == 0, capfd.readouterr().err

        after, emptied = ready_pods(api), {node["name"] for node in plan["nodes"]}
        assert len(after) == pods
        assert before - _uids(after) == evicted
        assert not emptied & {pod["spec"]["nodeName"] for pod in after}
        assert cordoned(api) == emptied
        assert len(api.list("v1", "Node")) == 6
        assert not [job for job in api.list("batch/v1", "Job") if job["status"].get("conditions")]


def _questions(dice, seed):
    if seed % 3 == 1:
        yield ["compress", "--max-limit=2"]
    for number in dice.sample(range(6), 6 * (seed % 3 == 2)):
        yield ["size", f"--replace=kubernetes.io/hostname=n{number}"]
    for _ in range(3):
        yield ["drain", *(f"n{number}" for number in dice.sample(range(6), 2))]
    yield from (["drain", f"n{number}"] for number in dice.sample(range(6), 6))


def _uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}
