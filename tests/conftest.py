import pytest

pytest_plugins = ["tests.controlplane.fixtures", "tests.http_servers"]


def pytest_addoption(parser):
    parser.addoption(
        "--worlds",
        default="0:12",
        metavar="FIRST:END",
        help="the seeds of the random worlds to put through the real kube-scheduler",
    )
    parser.addoption(
        "--rollouts",
        default="0:4",
        metavar="FIRST:END",
        help="the seeds of the random changes to roll out under the real controller manager",
    )
    parser.addoption(
        "--plans",
        default="0:1",
        metavar="FIRST:END",
        help="the seeds of the random plans to carry out on the real control plane",
    )


@pytest.fixture(autouse=True)
def _no_default_cluster(monkeypatch, tmp_path_factory):
    """Whoever runs the tests may have a real cluster at hand."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path_factory.getbasetemp() / "no-kubeconfig"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
