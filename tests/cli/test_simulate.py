import json

import pytest
import yaml

from tests.builders import node, pod, write

NODES = node("a"), node("b"), node("c", "1")
PODS = pod("web", "3", "1Gi", on="b"), pod("huge", "9")


def test_the_shape_of_the_answer(run):
    data = run("ss", "-o", "json", *NODES, *PODS).data
    [unplaced] = data["unschedulablePods"]
    assert unplaced["metadata"]["name"] == "huge"
    assert unplaced["status"]["conditions"] == [
        {
            "type": "PodScheduled",
            "status": "False",
            "reason": "Unschedulable",
            "message": "0/3 nodes are available: 3 Insufficient cpu.",
        }
    ]
    assert data["stopReason"].startswith("AllScheduled: 2 pod(s)")
    assert [(d["nodeName"], d["replicas"], d["onlyDSPod"]) for d in data["details"]] == [
        ("a", 1, False),
        ("b", 0, True),
        ("c", 0, True),
    ]
    assert data["details"][0]["nodeAllocatable"] == {"cpu": "4", "memory": "8Gi", "pods": "110"}
    assert data["details"][0]["podRequest"]["MilliCPU"] == 3000
    assert data["decisions"][0]["currentNode"] == "b"


def test_yaml_says_what_json_says(run):
    as_json, as_yaml = (run("simulate", "-o", form, *NODES, *PODS) for form in ("json", "yaml"))
    assert as_json.data["unschedulablePods"]
    assert yaml.safe_load(as_yaml.out) == as_json.data


@pytest.mark.parametrize("condition", ["AllSucceed", "AllScheduled"])
def test_the_stop_reason_when_all_fit(run, condition):
    result = run("ss", "--exit-condition", condition, "--check", "-o", "json", *NODES, PODS[0])
    assert (result.status, result.data["stopReason"].partition(":")[0]) == (0, condition)


def test_the_table_and_check(run):
    result = run("simulate", "--check", *NODES, *PODS)
    assert result.status == 1
    assert ["default/web", "b", "a"] in result.rows
    assert "Placed 1 of 2 pods afresh, which leaves 1 of 3 nodes in use." in result.out
    assert run("simulate", *NODES, *PODS).status == 0


@pytest.mark.parametrize(
    ("flags", "dropped"),
    [
        ([], ["default/web"]),
        (["-i"], ["default/web"]),
        (["-i=false"], []),
        (["--ignore-pods-on-excludes-nodes=false"], []),
        (["--drop-pods-of-excluded-nodes=false"], []),
    ],
)
def test_the_pods_of_excluded_nodes(run, flags, dropped):
    data = run("ss", "--exclude-nodes", "b", *flags, "-o", "json", *NODES, PODS[0]).data
    assert (data["droppedPods"], len(data["decisions"])) == (dropped, 1 - len(dropped))


@pytest.mark.parametrize(("name", "parse"), [("r.json", json.loads), ("r.yaml", yaml.safe_load)])
def test_the_saved_result_serves_both_readers(run, tmp_path, name, parse):
    path = tmp_path / name
    path.write_text("x" * 100_000)
    run("ss", "-s", path, *NODES, *PODS)
    saved = parse(path.read_text())
    assert [each["spec"].get("nodeName") for each in saved["pods"]] == ["a", None]
    assert list(saved["nodes"]) == ["a", "b", "c"]
    assert saved["stop_reason"].startswith("AllScheduled")
    again = run("schedule", "-f", path, "-o", "json")
    assert ([each["name"] for each in again.data["decisions"]], again.err) == (["huge"], "")


def test_saving_to_standard_output_moves_the_answer(run):
    result = run("ss", "--save", "-", *NODES, *PODS)
    assert (result.data["kind"], "Placed 1 of 2" in result.err) == ("List", True)


def test_a_snapshot_needs_no_cluster(run, tmp_path):
    path = write(tmp_path / "world.json", *NODES, *PODS)
    result = run("ss", "--source-from", "Snapshot", "--snapshot", path, "--kubeconfig", "absent")
    assert "Placed 1 of 2" in result.out
    assert "no cluster is read" in result.err


def test_html_keeps_names_as_text(run):
    out = run("ss", "-o", "html", "--exclude-nodes", "c", *NODES, pod("</script><b>", on="b")).out
    assert "Placed 1 of 1" in out
    assert "</script><b>" not in out


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--source-from", "Snapshot"], "name the file with --snapshot"),
        (["--source-from", "Cluster", "--snapshot", "x"], "cannot go with"),
        (["--source-from", "Cluster", *NODES], "needs --kubeconfig"),
        (["--exclude-nodes", "d", *NODES], "no such node"),
        (["--exclude-nodes", "a,b,c", *NODES], "every node is excluded"),
        (PODS, "has no nodes"),
    ],
)
def test_bad_input(run, arguments, problem):
    result = run("simulate", *arguments)
    assert (result.status, result.out) == (2, "")
    assert problem in result.err
