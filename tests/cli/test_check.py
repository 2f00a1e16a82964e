import pytest
import yaml

from tests import builders as b

NODE, FITS, STALLS = b.node("n"), b.deployment("web", 2, "1"), b.deployment("api", 3, "2")
GATED = b.deployment("web", 1, schedulingGates=[{"name": "wait"}])


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([FITS], 0),
        ([STALLS], 1),
        ([STALLS, "--allow-unknown", "--allow-evictions"], 1),
        ([GATED], 1),
        ([GATED, "--allow-unknown"], 0),
    ],
)
def test_exit_status(run, arguments, status):
    assert run("check", NODE, *arguments).status == status


def test_the_table_has_the_fix_under_the_stall(run):
    _, stall, *fixes, _, verdict = run("check", NODE, STALLS).out.splitlines()
    assert "stalls at 2 of 3: a new pod stays Pending: 0/1 nodes are available" in stall
    assert "lower replicas to 2" in fixes[-1]
    assert verdict == "The change fails: 0 of 1 workload would roll out, 1 would stall."


def test_json_and_yaml_agree(run):
    data = run("check", NODE, FITS, "-o", "json").data
    assert yaml.safe_load(run("check", NODE, FITS, "-o", "yaml").out) == data
    assert (data["ok"], data["evictions"]) == (True, [])
    named = {"kind": "Deployment", "namespace": "default", "name": "web"}
    ended = {"outcome": "ready", "desired": 2, "updated": 2, "reason": "", "fixes": []}
    assert data["workloads"] == [named | ended]


def test_names_stay_text_in_markdown_and_html(run):
    odd = b.deployment("web", 1)
    odd["metadata"]["name"] = "`@all` | <b>\n# x"
    rows = run("check", NODE, odd, "-o", "markdown").out.splitlines()
    assert rows[2].startswith("Decided as Kubernetes 1.")
    assert rows[6].startswith(r"| `` default/`@all` \| <b>\n# x `` | `Deployment` |")
    assert "<b>" not in run("check", NODE, odd, "-o", "html").out


def test_a_long_comment_is_cut(run):
    many = [b.deployment(f"web-{number}", 0) for number in range(60)]
    assert run("check", NODE, *many, "-o", "markdown").out.endswith("\nand 10 more workloads\n")


@pytest.mark.parametrize("text", ["", "---\n# Source: chart/templates/web.yaml\n"])
def test_an_empty_file_is_an_error(run, tmp_path, text):
    (path := tmp_path / "app.yaml").write_text(text)
    status, out, err = run("check", NODE, "-f", path)
    assert (status, out) == (2, "")
    assert "app.yaml" in err


def test_it_needs_manifests_and_nodes(run):
    assert "-f" in run("check").err
    assert run("check", FITS).status == 2
