import pytest

from kuberth.objects.errors import InputError
from tests.admission.worlds import (
    admitted,
    bare_pod,
    policy,
    running,
    scratch_volume,
    warnings_of,
    workload,
)
from tests.builders import container, new, pod, resource, selector

POD = "spec.template.spec"
RESOURCES = f"{POD}.containers[0].resources"


def with_pods(**spec):
    return workload("Deployment", pods=spec)


def with_resources(**resources):
    return with_pods(containers=[container(resources=resources)])


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (workload("Deployment", selector=None), "spec.selector: is required"),
        (workload("DaemonSet", selector=selector(app="db")), "spec.selector: app=db does not"),
        (with_pods(containers=[]), f"{POD}.containers: needs at least one"),
        (
            workload("CronJob", pods={"containers": []}),
            f"spec.jobTemplate.{POD}.containers: needs at least one",
        ),
        (
            with_resources(requests={"cpu": "2"}, limits={"cpu": "1"}),
            f"{RESOURCES}.requests[cpu]: 2 is above the limit of 1",
        ),
        (
            with_resources(requests={"CPU": "1"}),
            f"{RESOURCES}.requests[CPU]: is not a resource; did you mean cpu?",
        ),
        (
            with_pods(volumes=[scratch_volume(accessModes=["Often"])]),
            f"{POD}.volumes[0].ephemeral.volumeClaimTemplate: spec.accessModes[0]: expected one of",
        ),
        (
            workload("StatefulSet", volumeClaimTemplates=[{"spec": {}}]),
            "spec.volumeClaimTemplates[0].metadata.name: is required",
        ),
        (workload("Job", completionMode="Indexed"), "spec.completions: is required"),
        (bare_pod("web", containers=[]), "spec.containers: needs at least one"),
    ],
)
def test_an_error_names_the_file_the_object_and_the_field(manifest, message):
    with pytest.raises(InputError) as error:
        admitted(manifest)
    assert str(error.value).startswith(f"app.yaml: {manifest['kind']} default/web: {message}")


def test_a_node_selector_may_not_contradict_the_runtime_class():
    sandbox = policy("RuntimeClass", "sandbox", scheduling={"nodeSelector": {"os": "linux"}})
    with pytest.raises(InputError, match=r"spec.nodeSelector\[os\]: conflicts with os=linux"):
        admitted(sandbox, bare_pod(runtimeClassName="sandbox", nodeSelector={"os": "windows"}))


@pytest.mark.parametrize(
    ("manifest", "path", "advice"),
    [
        (with_pods(nodeselector={}), f"{POD}.nodeselector", "did you mean nodeSelector?"),
        (bare_pod("web", toleration=[]), "spec.toleration", "did you mean tolerations?"),
        (with_resources(request={}), f"{RESOURCES}.request", "did you mean requests?"),
        (with_resources(cpu="1"), f"{RESOURCES}.cpu", "it belongs in resources.requests"),
        (workload("Deployment", affinity={}), "spec.affinity", "it belongs in the pod's spec"),
        (workload("Deployment", replica=3), "spec.replica", "did you mean replicas?"),
    ],
)
def test_a_misspelt_placement_field_gets_one_warning(manifest, path, advice):
    subject = f"app.yaml: {manifest['kind']} default/web"
    is_in_pod_spec = path in (f"{POD}.nodeselector", "spec.toleration")
    fate = "not modelled" if is_in_pod_spec else "ignored"
    assert warnings_of(manifest) == [f"{subject}: {path}: unknown field, {fate}; {advice}"]


def test_a_misspelling_is_found_in_a_manifest_over_its_stored_object():
    (warning,) = warnings_of(*running(with_pods()), with_pods(nodeselector={"a": "b"}))
    assert "did you mean nodeSelector?" in warning


def test_newer_fields_and_stored_objects_get_no_warning():
    assert warnings_of(with_pods(somethingNew=True), pod("stored", nodeselector={})) == []


def test_a_custom_workload_gets_a_warning_until_its_operator_has_acted():
    rollout = resource("argoproj.io/v1alpha1", "Rollout", "web", "default", spec={"replicas": 2})
    assert warnings_of(new(rollout)) == [
        "app.yaml: Rollout default/web: only its operator creates its pods, so none is placed"
    ]
    owner = {"apiVersion": rollout["apiVersion"], "kind": "Rollout", "name": "web"}
    assert warnings_of(new(rollout), pod("web-1", meta={"ownerReferences": [owner]})) == []
    assert warnings_of(rollout | {"status": {"phase": "Healthy"}}) == []
    assert warnings_of(new(resource("example.com/v1", "Greeting", "hi", spec={"to": "all"}))) == []
