"""Restarts and object quotas get the same verdict from a dump and from its snapshot."""

import json

import pytest

from tests import builders as b
from tests.planning.test_check import nodes, quota, running, with_template, workload

RESTARTED = "kubectl.kubernetes.io/restartedAt"
APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
NOON, ALWAYS = {"restarted": "noon"}, {"imagePullPolicy": "Always"}


def web(**fields):
    return b.new(with_template(workload("Deployment", 3), **{"image": "web:1"} | fields))


def dump_of(stored, applied=None):
    dump = running(*nodes(3, "1"), web(**stored))
    for each in dump if applied is not None else ():
        if each["kind"] == "Deployment":
            each["metadata"]["annotations"] = {APPLIED: json.dumps(web(**applied))}
    return dump


def snapshot_of(run, tmp_path, dump, without=()):
    """`without` are the keys that older releases did not keep."""
    path = tmp_path / "snapshot.json"
    assert run("snapshot", path, *dump).status == 0
    older = json.loads(
        path.read_text(), object_hook=lambda d: {k: v for k, v in d.items() if k not in without}
    )
    path.write_text(json.dumps(older))
    return "-f", path


@pytest.mark.parametrize(
    ("stored", "applied", "manifest"),
    [
        (NOON, NOON, NOON),
        (NOON, None, NOON),
        (NOON, {}, {}),
        (NOON | ALWAYS, None, NOON),  # The pull policy dates from the tag `latest`.
        (ALWAYS, {"image": "web:latest"}, {}),
        (ALWAYS, ALWAYS, ALWAYS),
    ],
)
def test_a_manifest_that_changes_nothing_is_no_rollout(run, tmp_path, stored, applied, manifest):
    dump = dump_of(stored, applied)
    assert run("check", *dump, web(**manifest)).status == 0
    for without in (), (RESTARTED, "imagePullPolicy"):
        saved = snapshot_of(run, tmp_path, dump, without)
        assert run("check", "-o=json", *saved, web(**manifest)).data["workloads"] == []


@pytest.mark.parametrize(
    ("stored", "manifest"), [({}, NOON), (NOON, {"restarted": "night"}), ({}, ALWAYS)]
)
def test_a_snapshot_sees_a_restart(run, tmp_path, stored, manifest):
    saved = snapshot_of(run, tmp_path, dump_of(stored))
    assert run("check", *saved, web(**manifest)).status == 1


@pytest.mark.parametrize("dropped", [NOON, ALWAYS])
def test_dropping_what_the_last_manifest_stated_is_a_rollout(run, dropped):
    [only] = run("check", "-o=json", *dump_of(dropped, dropped), web()).data["workloads"]
    assert only["outcome"] == "stalls"


def test_a_snapshot_keeps_what_a_quota_counts_of_a_service(run, tmp_path):
    counts = {"services.loadbalancers": 1, "services.nodeports": 1}
    spec = {"type": "LoadBalancer", "ports": [{"port": 80, "name": "private"}]}
    service = b.resource("v1", "Service", "web", "default", spec=spec)
    dump = [*running(*nodes(1), quota(**counts) | {"status": {"used": counts}}), service]
    saved = snapshot_of(run, tmp_path, dump)
    assert "private" not in saved[1].read_text()
    assert run("check", *saved, b.new(service)).status == 0
    out = run("check", *snapshot_of(run, tmp_path, dump, ["type", "ports"]), b.new(service)).out
    assert "unless the cluster has it already" in " ".join(out.split())


def test_a_new_pod_that_names_an_absent_node_is_unknown(run):
    debug = b.new(b.pod("debug"))
    debug["spec"]["nodeName"] = "typo"
    result = run("check", "-o=json", *running(*nodes(1)), debug, web())
    assert (result.status, result.data["workloads"][0]["outcome"]) == (1, "unknown")
