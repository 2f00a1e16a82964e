import json
from pathlib import Path

import pytest

from tests.builders import deployment, node, pod, write
from tests.planning.running import owned

EXAMPLES = Path(__file__).parents[2] / "examples"
SHOP = "-f", EXAMPLES / "cluster.yaml", "-f", EXAMPLES / "app"


def test_json(run, tmp_path):
    (prices := tmp_path / "prices.csv").write_text("type,price\nm,0.25\n")
    shapes = write(tmp_path / "shapes.json", node("m"))
    world = node("a", zone="z"), deployment("web", 9, "1"), pod("huge", "5")
    status, *_ = result = run("size", "--shapes", shapes, "--prices", prices, "-ojson", *world)
    data = result.data
    assert len(data.pop("decisions")) == 9
    assert data.pop("safety")["holds"]
    further = [data.pop(key) for key in ("unit", "feasible", "replaced", "moves", "blockers")]
    assert further == ["", False, [], [], []]
    assert (status, data) == (
        0,
        {
            "count": 2,
            "cost": 0.5,
            "lowerBound": 0.5,
            "additions": [
                {
                    "shape": "m",
                    "instanceType": "m",
                    "zone": "z",
                    "count": 2,
                    "price": 0.25,
                    "nodes": ["new-m-z-1", "new-m-z-2"],
                    "topology": {},
                }
            ],
            "unplaced": [
                {
                    "pod": "default/huge",
                    "message": "0/3 nodes are available: 3 Insufficient cpu.",
                    "shapes": {"m": ["asks 5 cpu; 4 is free"]},
                }
            ],
            "caveats": [],
            "warnings": [],
            "skipped": {},
            "kubernetesVersion": "1.34",
        },
    )


@pytest.mark.parametrize("name", ["new.yaml", "new.json"])
def test_with_the_saved_nodes_everything_is_scheduled(run, tmp_path, name):
    assert run("schedule", *SHOP, "--check").status == 1
    assert run("size", *SHOP, "--check", "--save-nodes", tmp_path / name).status == 0
    status, _, err = run("schedule", *SHOP, "-f", tmp_path / name, "--check")
    assert (status, err) == (0, "")


def test_the_nodes_may_take_standard_output(run):
    _, out, err = run("size", "--save-nodes", "-", node("a"), deployment("web", 5, "1"))
    assert [each["metadata"]["name"] for each in json.loads(out)["items"]] == ["new-a-1"]
    assert "Add 1 node, and all 5 pending pods fit.\nNo fewer nodes can hold them.\n" in err


def test_check_fails_only_for_pods_that_no_node_helps(run):
    status, out, _ = run("size", "--check", node("a"), pod("huge", "5"))
    assert status == 1
    assert "default/huge   On any new node: asks 5 cpu; 4 is free" in out
    assert out.endswith("No new node helps: 0 of 1 pending pod fit.\n")


def test_a_better_order_is_pointed_out(run):
    world = node("a"), deployment("small", 4, "1"), deployment("large", 2, "4")
    assert "If you create the largest first, 2 nodes will do" in run("size", *world).out
    assert "Add 2 nodes" in run("size", "--largest-first", *world).out


def test_a_file_without_shapes(run, tmp_path):
    shapes = write(tmp_path / "app.json", pod("p"))
    status, _, err = run("size", "--shapes", shapes, node("a"))
    assert (status, err.splitlines()[-1]) == (
        2,
        f"error: {shapes}: holds no Node to take as a shape",
    )


def test_a_replacement_can_be_executed_unless_it_is_blocked(run):
    world = node("a", labels={"pool": "old"}), owned("p", "a")
    stored = run("size", "--replace", "pool=old", "-ojson", *world).data["execution"]
    assert ([each["name"] for each in stored["nodes"]], stored.get("refusal")) == (["a"], None)
    assert [[each["pod"] for each in wave] for wave in stored["waves"]] == [["default/p"]]
    blocked = run("size", "--replace", "pool=old", "--check", "-ojson", *world, pod("bare", on="a"))
    assert (blocked.status, blocked.data["execution"]["refusal"]) == (1, "the drain is blocked")
