"""What the values make of the chart, with no API server."""

import re
import subprocess
import sys

import pytest
import yaml

import kuberth
from tests import builders as b
from tests.deploy.chart import (
    CHART,
    EVERYTHING,
    OFF,
    ON,
    arguments,
    container_of,
    named,
    only,
    render,
    run_helm,
    templates,
)


def members(*listed):
    return {"estimator": {"members": list(listed)}}


def test_it_passes_helms_lint_and_has_the_packages_version():
    done = run_helm("lint", "--strict", **EVERYTHING)
    assert done.returncode == 0, done.stdout
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == kuberth.__version__


@pytest.mark.parametrize(
    ("namespace", "values", "expected"),
    [
        ("kube-system", {}, {"system-cluster-critical"}),
        ("other", {}, {None}),
        ("kube-system", {"priorityClassName": ""}, {""}),
        ("other", {"priorityClassName": "system-cluster-critical"}, {"system-cluster-critical"}),
        ("other", {"karmada": ON | {"priorityClassName": "high"}}, {None, "high"}),
    ],
)
def test_a_system_class_is_the_default_only_in_kube_system(namespace, values, expected):
    made = templates(render(namespace=namespace, **EVERYTHING | values)).values()
    assert {each["spec"].get("priorityClassName") for each in made} == expected


@pytest.mark.parametrize(
    ("values", "problem"),
    [
        ({"replica": 3}, "replica"),
        ({"enabled": False}, "enabled"),
        ({"dryRun": "false"}, "dryRun"),
        ({"securePort": 0}, "securePort"),
        ({"config": {"leaderElection": {"resourceName": "other"}}}, "resourceName"),
        ({"config": {"leaderElection": {"leaderElect": False}}}, "leaderElect"),
        ({"karmada": {"replicas": "2"}}, "replicas"),
        ({"karmada": {"kubeconfig": {"secret": ""}}}, "secret"),
        ({"karmada": {"rbac": {"extraRules": []}}}, "rbac"),
        ({"estimator": {"dryRun": True}}, "dryRun"),
        ({"estimator": {"port": 8080}}, "port"),
        ({"ocm": {"lease": {"name": "other"}}}, "name"),
        ({"ocmDebug": {"featureGates": {"SortByScore": True}}}, "featureGates"),
        (members({"name": "a.b"}), "name"),
        (members({"name": "a", "inCluster": True, "kubeconfig": {"key": "a"}}), "inCluster"),
        (members({"name": "a"}, {"name": "a"}), "a is listed twice"),
        (members({"name": "a" * 36}), "longer than a Service's 63"),
        (EVERYTHING | {"karmada": ON | {"estimators": {"tls": {"secret": ""}}}}, "give both"),
    ],
)
def test_bad_values_are_refused(values, problem):
    done = run_helm("template", "kuberth", **values)
    assert done.returncode != 0
    assert re.search(f"(?s)(schema|execution error).*{problem}", done.stderr)


def test_only_the_pod_scheduler_is_on_by_default():
    objects = render()
    assert list(templates(objects)) == ["kuberth"]
    assert render(pods=OFF) == []
    # As `helm upgrade --reuse-values` leaves a release that had none of these.
    assert render(**dict.fromkeys(["pods", "tls", *EVERYTHING])) == objects


def test_the_pod_schedulers_selector_stays_as_releases_have_it():
    labels = only("Deployment", render())["spec"]["selector"]["matchLabels"]
    assert labels == {"app.kubernetes.io/name": "kuberth", "app.kubernetes.io/instance": "kuberth"}


def test_a_change_of_config_restarts_the_pod_scheduler_alone():
    before = templates(render(**EVERYTHING))
    after = templates(render(config={"podMaxBackoffSeconds": 20}, **EVERYTHING))
    assert [name for name in before if before[name] != after[name]] == ["kuberth"]


def test_values_reach_the_pod_schedulers_command(tmp_path):
    objects = render(
        config={"profiles": [b.profile("a"), b.profile("b")]},
        lease={"name": "ab"},
        featureGates={"PodLevelResources": False},
        extraArgs=["--kube-api-qps=7"],
    )
    (config := tmp_path / "config.yaml").write_text(
        only("ConfigMap", objects)["data"]["config.yaml"]
    )
    args = arguments(objects)["kuberth"]
    assert "--feature-gates=PodLevelResources=false" in args
    argv = [sys.executable, "-m", "kuberth", *args, f"--config={config}", "--write-config-to=-"]
    written = yaml.safe_load(subprocess.run(argv, capture_output=True, check=True).stdout)
    assert [each["schedulerName"] for each in written["profiles"]] == ["a", "b"]
    assert written["clientConnection"]["qps"] == 7
    assert only("Role", objects)["rules"][1]["resourceNames"] == ["ab"]
    assert written["leaderElection"]["resourceName"] == "ab"


def test_a_servers_own_key_replaces_the_shared_one():
    large = {"limits": {"memory": "4Gi"}}
    objects = render(
        dryRun=True,
        plugins=["for:Pods"],
        karmada=ON | {"dryRun": False, "replicas": 3},
        estimator={"members": [{"name": "a"}, {"name": "b", "resources": large, "replicas": 0}]},
        ocm=ON | {"plugins": ["for:Placements"], "extraArgs": ["--profiling"]},
        ocmDebug=ON,
    )

    def having(flag):
        return {
            n.removeprefix("kuberth-") for n, args in arguments(objects).items() if flag in args
        }

    assert having("--dry-run") == {"kuberth", "ocm"}
    assert having("--plugin=for:Pods") == {"kuberth"}
    assert having("--plugin=for:Placements") == {"ocm", "ocm-debug"}
    assert having("--profiling") == {"ocm"}
    assert {n: each["spec"]["replicas"] for n, each in named("Deployment", objects).items()} == {
        "kuberth": 2,
        "kuberth-karmada": 3,
        "kuberth-estimator-a": 2,
        "kuberth-estimator-b": 0,
        "kuberth-ocm": 2,
        "kuberth-ocm-debug": 1,
    }
    assert container_of(templates(objects)["kuberth-estimator-b"])["resources"] == large


@pytest.mark.parametrize(
    ("listed", "estimators", "flags", "secrets"),
    [
        ([], {}, 0, 1),
        ([], ON, 7, 2),
        ([], ON | {"tls": {"secret": ""}}, 4, 1),
        ([{"name": "a"}], {}, 7, 2),
        ([{"name": "a"}], OFF, 0, 1),
    ],
)
def test_karmadas_scheduler_calls_estimators_if_there_are_any(listed, estimators, flags, secrets):
    objects = render(karmada=ON | {"estimators": estimators}, **members(*listed))
    assert sum("-estimator" in each for each in arguments(objects)["kuberth-karmada"]) == flags
    volumes = templates(objects)["kuberth-karmada"]["spec"]["volumes"]
    assert sum("secret" in each for each in volumes) == secrets


def test_under_another_name_karmadas_scheduler_has_its_own_lease():
    args = arguments(render(karmada=ON | {"schedulerName": "trial"}))["kuberth-karmada"]
    assert {"--scheduler-name=trial", "--leader-elect-resource-name=trial"} <= set(args)


def test_the_lease_is_named_after_the_first_profile():
    objects = render(config={"profiles": [b.profile("a"), b.profile("b")]})
    assert "--leader-elect-resource-name=a" in arguments(objects)["kuberth"]
