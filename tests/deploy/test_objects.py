"""Every server's objects at once, as a real API server judges them."""

import re
from itertools import product

import pytest
import yaml

from tests import builders as b
from tests.controlplane.client import ApiError
from tests.deploy.chart import (
    CHART,
    EVERYTHING,
    NAMESPACE,
    container_of,
    named,
    render,
    templates,
)
from tests.deploy.release import Release
from tests.ocm.hubs import GROUP

LEASES = "leases", "coordination.k8s.io"


def rights(rules):
    fields = "apiGroups", "resources", "verbs"
    return {each for rule in rules for each in product(*(rule[field] for field in fields))}


def manuals_rights(page):
    blocks = re.findall(r"```yaml\n(.*?)```", (CHART.parents[2] / "docs" / page).read_text(), re.S)
    return [rights(yaml.safe_load(each)) for each in blocks]


@pytest.mark.parametrize("name", ["kuberth", "x" * 53])
def test_all_are_valid_and_the_pods_meet_the_restricted_standard(plane, name):
    secured = {"ocm": {"enabled": True, "tls": {"secret": "1"}}, "tls": {"secret": "true"}}
    release = Release(plane, name, **EVERYTHING | secured)
    specs = [each["spec"] for each in templates(release.objects).values()]
    pods = [b.resource("v1", "Pod", f"p{n}", NAMESPACE, spec=spec) for n, spec in enumerate(specs)]
    contexts = [container_of(each)["securityContext"] for each in release.add(*pods)]
    assert [each["readOnlyRootFilesystem"] for each in contexts] == [True] * 6
    with pytest.raises(ApiError, match="violates PodSecurity"):
        release.add(b.resource("v1", "Pod", "plain", NAMESPACE, spec=b.pod_spec()))


def test_each_selector_finds_one_servers_pods():
    objects = render(**EVERYTHING)
    for kind in "Deployment", "PodDisruptionBudget", "Service":
        found = []
        for each in named(kind, objects).values():
            wanted = each["spec"]["selector"].get("matchLabels", each["spec"]["selector"]).items()
            (pod,) = (
                t for t in templates(objects).values() if wanted <= t["metadata"]["labels"].items()
            )
            targets = {port["targetPort"] for port in each["spec"].get("ports", ())}
            assert targets <= {port["name"] for port in container_of(pod)["ports"]}
            found.append(pod)
        assert all(each in found for each in templates(objects).values())


def test_a_server_of_another_cluster_has_no_account_here():
    objects = render(**EVERYTHING)
    specs = {name: each["spec"] for name, each in templates(objects).items()}
    away = {name for name in specs if specs[name].get("automountServiceAccountToken") is False}
    assert away == {"kuberth-karmada", "kuberth-estimator-far"}
    bound = {subject["name"] for each in objects for subject in each.get("subjects", ())}
    assert bound == named("ServiceAccount", objects).keys() == specs.keys() - away


def test_the_roles_keep_within_what_the_manual_asks_for():
    roles = named("ClusterRole", render(**EVERYTHING))
    granted = {name.rpartition(":")[2]: rights(each["rules"]) for name, each in roles.items()}
    controller, debug = manuals_rights("operations/ocm.md")
    assert granted["ocm"] <= controller | debug
    assert granted["ocm-debug"] == debug
    assert granted["estimator-here"] == manuals_rights("operations/karmada.md")[1]


def test_no_account_has_more_than_it_needs(plane):
    rule = {"apiGroups": ["example.com"], "resources": ["racks"], "verbs": ["list"]}
    release = Release(plane, rbac={"extraRules": [rule]}, **EVERYTHING)

    def who(*right, **where):
        accounts = named("ServiceAccount", release.objects)
        return [each for each in accounts if release.may(each, *right, **where)]

    hub = {"namespace": "open-cluster-management-hub"}
    assert who("list", "racks", "example.com") == ["kuberth"]
    assert who("update", *LEASES, namespace="kube-system", name="kuberth") == ["kuberth"]
    assert who("update", *LEASES, name="placement-lock", **hub) == ["kuberth-ocm"]
    assert who("delete", "placementdecisions", GROUP) == ["kuberth-ocm"]
    assert not who("get", *LEASES, namespace="kube-system", name="kube-scheduler")
    assert not who("get", *LEASES, name="registration-lock", **hub)
    assert not who("create", *LEASES, namespace="default")
    assert not who("get", "secrets", namespace=NAMESPACE)
    assert not who("list", "configmaps", namespace="kube-system")
    assert not who("create", "pods")
    assert not who("create", "pods", subresource="exec")
    assert not who("patch", "pods")
    assert not who("patch", "nodes")
    assert not who("patch", "pools", "resource.aibee.cn")
    assert not who("update", "placements", GROUP)


def test_under_a_dry_run_none_has_a_right_to_write():
    objects = render(dryRun=True, **EVERYTHING)
    granted = rights(rule for each in objects for rule in each.get("rules", ()))
    verbs = {verb for _, resource, verb in granted if not resource.endswith("reviews")}
    assert verbs == {"get", "list", "watch"}
