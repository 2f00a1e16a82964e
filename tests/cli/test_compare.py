import pytest

from tests.builders import config, enable, node, pod, profile, resource, write

PACK = config(profile(args={"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}))
WORLD = node("a"), node("b"), pod("p", "1", "2Gi"), pod("q", "1", "2Gi"), pod("big", "4")
PLUGIN = """
import kuberth

class Closed(kuberth.PodPlugin):
    kinds = ("Notice.example.com",)

    def filter(self, pod, nodes):
        yield kuberth.Reject(True, "are closed")
"""


@pytest.fixture
def both(tmp_path):
    return "--config", "default", "--config", write(tmp_path / "pack.json", PACK)


def test_table(run, both):
    result = run("compare", *both, *WORLD)
    assert result.rows[:2] == [["MEASURE", "default", "pack"], ["pods", "placed", "2", "3"]]
    assert ["default/big", "-", "b"] in [row[:3] for row in result.rows]
    assert "pack does best: it places 3 of 3 pods and leaves 2 nodes in use." in result.out
    assert (result.status, run("compare", "--check", *both, *WORLD).status) == (0, 1)


def test_json(run, both):
    default, pack = run("compare", "-o", "json", *both, *WORLD).data["configs"]
    assert (default["config"], pack["config"]) == both[1::2]
    assert [default[key] for key in ("placed", "unplaced", "evicted", "nodesUsed")] == [2, 1, 0, 2]
    assert [each["decision"]["node"] for each in pack["decisions"]] == ["a", "a", "b"]
    assert default["resources"]["cpu"] == {
        "allocatable": 8,
        "requested": 2,
        "utilisation": 0.25,
        "free": 6,
        "fragmented": 2,
        "stranded": 0,
    }


def test_without_pending_pods_it_points_to_afresh(run, both):
    world = node("a"), pod("p", "1", on="a")
    assert "add --afresh" in run("compare", *both, *world).out
    assert "Every configuration places 1 of 1 pod" in run("compare", "--afresh", *both, *world).out


def test_an_installed_plugin_runs_only_where_it_is_listed(run, tmp_path, monkeypatch):
    (tmp_path / "closing.py").write_text(PLUGIN)
    (info := tmp_path / "closing-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: closing\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[kuberth.plugins]\nClosed = closing:Closed\n")
    monkeypatch.syspath_prepend(tmp_path)
    closed = write(tmp_path / "closed.json", config(profile(filter=enable("Closed"))))
    world = node("a"), pod("p"), resource("example.com/v1", "Notice", "n")
    data = run("compare", "--config", closed, "--config", "default", "-o", "json", *world).data
    assert ([each["placed"] for each in data["configs"]], data["skipped"]) == ([0, 1], {})


@pytest.mark.parametrize("configs", [[], ["default"], ["default", "default"]])
def test_it_needs_two_configurations(run, configs):
    status, _, err = run("compare", *(f"--config={each}" for each in configs), *WORLD)
    assert (status, "two or more different files" in err) == (2, True)


def test_a_bad_configuration_is_named(run, both, tmp_path):
    bad = write(tmp_path / "bad.json", config(profile(score=enable("NodePorts"))))
    status, _, err = run("compare", *both, "--config", bad, *WORLD)
    assert (status, err.startswith(f"error: {bad}: profiles[0]")) == (2, True)
