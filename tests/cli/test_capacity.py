import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from kuberth.files import urls
from tests.builders import config, deployment, node, pod, profile, resource, service, write

NODES = node("a", "4"), node("b", "2")
WEB = pod("web", "1", "1Gi", nodeSelector={})


@pytest.fixture
def web(tmp_path):
    return "--pods-from-template", write(tmp_path / "web.json", WEB)


def test_the_shape_of_the_answer(run, web):
    data = run("ce", *web, "--now", "2026-01-31T12:00:00Z", "-o", "json", *NODES).data
    assert data["spec"]["templates"][0]["metadata"] == {"name": "web", "namespace": "default"}
    amounts = {"MilliCPU": 1000, "Memory": 2**30, "EphemeralStorage": 0, "AllowedPodNumber": 0}
    assert data["spec"]["podRequirements"] == [
        {"podName": "web", "resources": amounts | {"ScalarResources": None}, "nodeSelectors": None}
    ]
    assert data["status"] == {
        "creationTimestamp": "2026-01-31T12:00:00Z",
        "replicas": 6,
        "gangs": None,
        "stopReason": {
            "stopType": "Unschedulable",
            "stopMessage": "0/2 nodes are available: 2 Insufficient cpu.",
        },
        "pods": [
            {
                "podName": "web",
                "kind": "Pod",
                "namespace": "default",
                "replicasPerSet": 1,
                "gang": None,
                "replicasOnNodes": [
                    {"nodeName": "a", "replicas": 4},
                    {"nodeName": "b", "replicas": 2},
                ],
                "summary": [{"reason": "Insufficient cpu", "count": 2}],
                "stoppedBy": {"a": ["Insufficient cpu"], "b": ["Insufficient cpu"]},
            }
        ],
        "quotas": [],
    }


def test_several_templates_give_an_array_unless_together(run, tmp_path):
    both = write(tmp_path / "app.json", WEB, service("db"), deployment("db", 2, "1"))
    flags = "capacity", "--pods-from-template", both, "-o", "json", *NODES
    assert [each["status"]["replicas"] for each in run(*flags).data] == [6, 6]
    assert run(*flags, "--together").data["status"]["replicas"] == 2


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--max-limit", "7"], 0),
        (["--check"], 0),
        (["--check", "--max-limit", "6"], 0),
        (["--check", "--max-limit", "7"], 1),
        (["--check", "--max-limit", "3", "--exclude-nodes", "a"], 1),
    ],
)
def test_check(run, web, flags, status):
    assert run("capacity", *web, *flags, *NODES).status == status


def test_pending_pods_hold_room_only_after_schedule(run, web):
    objects = *NODES, pod("waits", "2")
    assert "6 more pods of Pod default/web fit" in (out := run("ce", *web, *objects).out)
    assert "No room is kept for 1 pending pod" in out
    assert "4 more pods" in run("ce", *web, "--after-schedule", *objects).out


def test_kluster_capacitys_flags(run, web, tmp_path):
    packing = {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}
    path = write(tmp_path / "config.json", config(profile(args=packing)))
    result = run(
        "ce", *web, "--schedulerconfig", path, "--max-limit=1", "--verbose", "-v=2", *NODES
    )
    assert result.rows[:2] == [["NODE", "web"], ["b", "1"]]
    assert "--v has no effect" in result.err


def test_a_snapshot_keeps_what_quota_scopes_read(run, tmp_path):
    spec = {"hard": {"pods": "3"}, "scopes": ["Terminating"]}
    quota = resource("v1", "ResourceQuota", "batch", "default", spec=spec)
    job, path = pod("job", on="a", activeDeadlineSeconds=60), tmp_path / "snapshot.json"
    path.write_text(run("snapshot", "-", *NODES, quota, job).out)
    result = run("capacity", "-f", path, "--pods-from-cluster", "job")
    assert ["default/batch", "pods", "3", "1", "1", "2", "job"] in result.rows


def test_html_keeps_names_as_text(run, web):
    out = run("capacity", *web, "-o", "html", node("</script><b>")).out
    assert "4 more pods" in out
    assert "</script><b>" not in out


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        ([], "name a pod or workload"),
        (["--pods-from-cluster", ","], "name a pod or workload"),
        (["--pods-from-cluster", "wbe"], "no such pod"),
        (["--pods-from-cluster", "deploy/default/web"], "no such Deployment"),
        (["--pods-from-cluster", "ds/default/web"], "cannot copy a ds"),
        (["--pods-from-cluster", "a/b/c/d"], "expected KIND/NAMESPACE/NAME"),
        (["--pods-from-cluster", "web", "--pods-from-template", "x"], "not allowed with"),
        (["--pods-from-cluster", "web", "--max-limit", "-1"], "not a whole number"),
        (["--pods-from-cluster", "web", "--exclude-nodes", "c"], "no such node"),
        (["--pods-from-template", "absent.yaml"], "absent.yaml: No such file"),
        (["--pods-from-template", "-", "-f", "-"], "but not both"),
    ],
)
def test_bad_usage(run, flags, problem):
    result = run("capacity", *flags, *NODES, WEB)
    assert (result.status, result.out) == (2, "")
    assert problem in result.err


@pytest.mark.parametrize(
    ("template", "objects", "problem"),
    [
        (service("web"), NODES, "t.json: has no pod to copy"),
        (deployment("web", 0), NODES, "no pod in it"),
        (deployment("web", 1, containers=[]), NODES, "needs at least one container"),
        (WEB, [WEB], "has no nodes"),
    ],
)
def test_bad_input(run, tmp_path, template, objects, problem):
    path = write(tmp_path / "t.json", template)
    result = run("capacity", "--pods-from-template", path, "--together", *objects)
    assert result.status == 2
    assert problem in result.err


class Files(BaseHTTPRequestHandler):
    def do_GET(self):
        path, body = self.path.partition("?")[0], json.dumps(WEB).encode()
        self.send_response({"/web": 200, "/cut": 200, "/moved": 302}.get(path, 404))
        self.send_header("Location", "/web")
        self.send_header("Content-Length", str(len(body) + (path == "/cut")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with HTTPServer(("127.0.0.1", 0), Files) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("path", ["web", "moved"])
def test_a_template_from_a_url(run, address, path):
    result = run("ce", "--pods-from-template", f"http://{address}/{path}", "-o", "json", *NODES)
    assert result.data["status"]["replicas"] == 6


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("http://{}/absent?token=secret", "/absent: HTTP status 404"),
        ("http://{}/cut", "cut short"),
        ("http://{}/a b?token=secret", "cannot download it"),
        ("http://user:secret@{}/web", "a login in the address is not supported"),
        ("https://{}/web", "cannot download it"),
    ],
)
def test_a_url_that_fails(run, address, url, problem):
    result = run("ce", "--pods-from-template", url.format(address), *NODES)
    assert result.status == 2
    assert problem in result.err
    assert "secret" not in result.err


def test_a_download_is_bounded(run, address, monkeypatch):
    monkeypatch.setattr(urls, "_LARGEST", 10)
    assert (
        "is larger than" in run("ce", "--pods-from-template", f"http://{address}/web", *NODES).err
    )
