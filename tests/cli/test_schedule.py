import json
import shlex

import pytest
import yaml

from tests.builders import budget, claim, config, deployment, node, pod, resource, storage_class
from tests.pods.teams import teams

HOSTILE = "a\x1b[2J\nb\u202e'$(c)"


def test_the_table_shows_places_usage_and_a_total(run):
    result = run("schedule", node("a"), node("b"), pod("web", "1", "2Gi"))
    assert result == (
        0,
        "NAMESPACE   POD   NODE\n"
        "default     web   a\n"
        "\n"
        "REQUESTED ON   CPU         MEMORY         PODS\n"
        "a              1/4 (25%)   2/8Gi (25%)    1/110 (1%)\n"
        "b              0/4 (0%)    0/8Gi (0%)     0/110 (0%)\n"
        "2 nodes        1/8 (12%)   2/16Gi (12%)   1/220 (0%)\n"
        "\n"
        "Placed 1 of 1 pending pod on 1 node.\n",
        "",
    )


def test_usage_has_a_column_for_each_further_resource_in_use(run):
    offers = {"example.com/gpu": "2", "ephemeral-storage": "10Gi", "hugepages-2Mi": "1Gi"}
    asks = {"example.com/gpu": "1", "ephemeral-storage": "5Gi"}
    rows = run("schedule", node("a", offers=offers), pod("p", asks=asks)).rows
    assert rows[3][2:] == ["CPU", "MEMORY", "EPHEMERAL-STORAGE", "EXAMPLE.COM/GPU", "PODS"]
    assert rows[4][5:9] == ["5/10Gi", "(50%)", "1/2", "(50%)"]


def test_a_refusal_comes_with_its_reason_and_a_way_out(run):
    out = run("schedule", node("a"), pod("big", "6")).out
    assert "Not placed: default/big\n" in out
    assert "0/1 nodes are available: 1 Insufficient cpu.\n" in out
    assert "To fit it: request 4 cpu instead of 6, and 1 node fits (a)" in out
    assert "Placed 0 of 1 pending pod. " in out


def test_a_refusal_without_a_way_out_names_the_obstacle(run):
    out = run("schedule", node("a"), pod("p", asks={"example.com/gpu": "1"})).out
    assert "On a: asks 1 example.com/gpu; offers none" in out


@pytest.mark.parametrize("spec", [{}, {"on": "a"}], ids=["scheduled", "pinned"])
def test_the_offered_command_explains_the_refusal(run, spec):
    world = node("a"), deployment("web", 2, "3", **spec)
    _, *command = shlex.split(run("schedule", *world).out.splitlines()[-1])
    assert "asks 3 cpu; 1 is free" in run(*command, *world).out


def test_evictions_are_listed(run):
    result = run("schedule", node("a"), pod("low", "3", on="a"), pod("high", "3", priority=9))
    assert ["default/low", "a", "default/high"] in result.rows
    assert result.out.endswith("on 1 node, evicting 1.\n")


def test_long_tables_are_summed_up_unless_wide(run):
    world = [node(f"n{i:02}") for i in range(70)] + [deployment("web", 70, "1")]
    world += [deployment(f"big{i}", 2, "1", nodeSelector={"no": f"{i}"}) for i in range(12)]
    short, wide = run("schedule", *world), run("schedule", "-o", "wide", *world)
    assert short.rows[1][:3] == ["default", "Deployment/web", "70"]
    assert "and 2 more causes (-o wide lists all)" in short.out
    assert "n69" not in short.out
    assert sum(line.startswith(("n69", "  Not placed")) for line in wide.out.splitlines()) == 13


def test_a_settled_cluster_says_so(run):
    assert run("schedule", node("a")).out.endswith("No pod is waiting for a node.\n")


def test_json_and_yaml_say_the_same(run):
    world = node("a"), pod("yes", "1"), pod("no", "9"), resource("v1", "ConfigMap", "c", "x")
    data = run("schedule", "-o", "json", *world).data
    assert yaml.safe_load(run("schedule", "-o", "yaml", *world).out) == data
    assert data["decisions"][0] == {
        "kind": "Pod",
        "namespace": "default",
        "name": "yes",
        "decision": {"node": "a", "nominatedNode": None, "victims": []},
    }
    assert data["decisions"][1]["message"].startswith("0/1 nodes are available: 1 Insufficient")
    assert (data["warnings"], data["skipped"]) == ([], {"ConfigMap": 1})


@pytest.mark.parametrize(
    ("cpu", "flags", "status"), [("1", ["--check"], 0), ("9", ["--check"], 1), ("9", [], 0)]
)
@pytest.mark.parametrize("command", [["schedule"], ["explain", "pod/p"]])
def test_only_check_turns_a_refusal_into_a_failure(run, command, cpu, flags, status):
    assert run(*command, *flags, node("a"), pod("p", cpu)).status == status


def test_ties_go_by_name_unless_a_seed_shuffles_them(run):
    def winner(*flags):
        return run("schedule", *flags, *map(node, "dcba"), pod("p")).rows[1][2]

    assert winner() == "a"
    winners = [winner("--seed", seed) for seed in range(8)]
    assert len(set(winners)) > 1
    assert winners == [winner("--seed", seed) for seed in range(8)]


@pytest.mark.parametrize(("year", "first"), [(2020, "undated"), (2030, "dated")])
def test_now_dates_the_pods_that_have_no_time(run, year, first):
    dated = pod("dated", meta={"creationTimestamp": "2025-01-01T00:00:00Z"})
    result = run("schedule", "-ojson", f"--now={year}-01-01T00:00:00Z", dated, pod("undated"))
    assert result.data["decisions"][0]["name"] == first


def test_a_feature_gate_changes_the_decision(run):
    world = node("a"), pod("p", resources={"requests": {"cpu": "9"}})
    assert run("schedule", "--check", *world).status == 1
    assert run("schedule", "--check", "--feature-gates=PodLevelResources=false", *world).status == 0


@pytest.mark.parametrize(
    ("arguments", "warning"),
    [
        ([pod("p")], "the input has no nodes"),
        ([node("a"), config()], "give it to --config"),
        ([node("a"), "--feature-gates=Novel=true"], "Novel=true is not modelled"),
        ([node("a"), pod("p", workloadRef={"name": "w"})], "left unplaced: not modelled"),
    ],
)
def test_warnings_go_to_standard_error_and_into_the_data(run, arguments, warning):
    result = run("schedule", "-o", "json", *arguments)
    [given] = result.data["warnings"]
    assert warning in given
    assert f"warning: {given}\n" in result.err


def test_a_file_name_that_is_not_text_can_stand_in_a_warning(run, tmp_path):
    (empty := tmp_path / "\udcff.yaml").touch()
    assert "holds no" in run("schedule", "-ojson", "-f", empty, node("a")).data["warnings"][0]


@pytest.mark.parametrize("command", [["schedule"], ["explain", f"pod/{HOSTILE}", "pod/small"]])
@pytest.mark.parametrize("output", ["table", "wide"])
def test_names_cannot_steer_the_terminal(run, command, output):
    world = node(HOSTILE), pod(HOSTILE, "9"), pod("small", schedulerName=HOSTILE)
    _, out, err = run(*command, "-o", output, *world)
    for text in (out, err):
        assert r"a\x1b[2J\nb\u202e" in text
        assert text.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["after.json", "after.yaml", "after.json.gz"])
def test_a_saved_world_reads_back_settled(run, tmp_path, name):
    world = [node("a"), node("b"), storage_class(), claim("data"), pod("db", claims=["data"])]
    world += [deployment("web", 3, "3")]
    saved, again = tmp_path / name, tmp_path / f"again-{name}"
    first = run("schedule", "-ojson", "--save", saved, *world).data["decisions"]
    second = run("schedule", "-ojson", "--save", again, "-f", saved).data["decisions"]
    assert second == [each for each in first if "message" in each]
    assert len(second) == 1
    assert run("schedule", "-f", again) == run("schedule", "-f", saved)


def test_a_saved_world_has_no_victims_or_secrets_and_lower_budgets(run):
    low, high = pod("low", "3", on="a", labels={"app": "x"}), pod("high", "3", priority=9)
    secret = resource("v1", "Secret", "key", "default", data={"key": "aGk="})
    result = run("schedule", "--save", "-", node("a"), low, high, budget("x", 1), secret)
    items = {item["metadata"]["name"]: item for item in json.loads(result.out)["items"]}
    assert items.keys() == {"a", "high", "x"}
    assert items["high"]["spec"]["nodeName"] == "a"
    assert items["x"]["status"].get("disruptionsAllowed", 0) == 0
    assert "left out 1 Secret" in result.err
    assert "Placed 1 of 1" in result.err


def test_a_victim_is_reported_even_if_its_preemptor_loses_the_room_again(run):
    # The gang evicts at home, and is evicted whole when b takes back what its other pod borrowed.
    world = [teams.pool("a"), teams.pool("b"), teams.node("a1"), teams.node("b1")]
    world += [teams.pod("old", "a", on="a1", priority=-1), *teams.gang("g", 2, "a", on=["b1"])]
    world += [teams.pod("owner", "b")]
    entries = run("schedule", "-o", "json", *world).data["decisions"]
    [lost] = [each["decision"] for each in entries if each["name"] == "g1"]
    assert (lost["node"], lost["victims"]) == (None, ["default/old"])
    assert ["default/old", "a1", "default/g1"] in run("schedule", *world).rows


def test_each_member_of_an_evicted_gang_is_listed_with_its_own_node(run):
    world = [teams.pool("a"), teams.pool("b"), teams.node("a1"), teams.node("b1")]
    world += [*teams.gang("g", 2, "a", on=["a1", "b1"]), teams.pod("owner", "b")]
    rows = run("schedule", *world).rows
    assert ["default/g0", "a1", "default/owner"] in rows
    assert ["default/g1", "b1", "default/owner"] in rows
