"""Every command takes a subject in the same forms."""

import pytest

from tests.builders import deployment, node, pod

WORLD = node("a"), deployment("web", 1, "1", namespace="shop"), pod("solo", "1", namespace="shop")


@pytest.mark.parametrize("command", ["explain", "capacity"])
@pytest.mark.parametrize(
    "subject",
    ["deploy/web", "deployments.apps/shop/web", "solo", "shop/solo", "po/solo", "Pod/shop/solo"],
)
def test_forms(run, command, subject):
    result = run(command, subject, *WORLD)
    assert (result.status, result.err) == (0, "")
    assert subject.rpartition("/")[2] in result.out


@pytest.mark.parametrize("command", ["explain", "capacity"])
def test_a_name_in_two_namespaces_is_an_error(run, command):
    result = run(command, "deploy/web", *WORLD, deployment("web", 1, "1", namespace="blog"))
    assert result.status == 2
    assert "is in blog, shop; write Deployment/NAMESPACE/web" in result.err


@pytest.mark.parametrize("arguments", [[], ["--pending", "deploy/web"]])
def test_explain_takes_names_or_pending(run, arguments):
    result = run("explain", *arguments, *WORLD)
    assert result.status == 2
    assert "or else give --pending" in result.err


def test_pending_lists_causes_apart_from_what_fits(run):
    result = run("explain", "--pending", "--check", "-o", "json", *WORLD, pod("big", "9"))
    assert result.status == 1
    assert [each["pods"] for each in result.data["causes"]] == [["default/big"]]
    assert "shop/solo" in result.data["fitting"]
