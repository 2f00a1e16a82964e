"""Reading the objects of DRA, in each version, and the errors for malformed ones."""

import copy

import pytest

import kuberth
from kuberth.cli.main import main
from kuberth.objects.decode import from_manifest
from tests import builders as b
from tests.device_builders import gpu_claim, gpu_class, gpu_template, gpus, using

SLICE = gpus("a", 2, attributes={"model": {"string": "x"}}, capacity={"memory": {"value": "1Gi"}})
REQUEST = "spec", "devices", "requests", 0


def edited(manifest, *path, **fields):
    manifest = part = copy.deepcopy(manifest)
    for key in path:
        part = part[key]
    part.update(fields)
    return manifest


def test_older_versions_read_as_v1():
    flat = {"devices": {"requests": [{"name": "gpu", "deviceClassName": "gpu"}]}}
    nested = [{"name": d["name"], "basic": d} for d in SLICE["spec"]["devices"]]
    for current, older in (
        (SLICE, edited(SLICE, "spec", devices=nested)),
        (gpu_claim("c"), edited(gpu_claim("c"), spec=flat)),
        (gpu_template(), edited(gpu_template(), "spec", spec=flat)),
    ):
        for manifest, version in (older, "v1beta1"), (current, "v1beta2"):
            read = from_manifest(manifest | {"apiVersion": f"resource.k8s.io/{version}"})
            assert read.spec == from_manifest(current).spec


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (edited(SLICE, "spec", allNodes=True), "spec: needs exactly one of nodeName"),
        (edited(SLICE, "spec", pool={"name": "a"}), "spec.pool.resourceSliceCount: is required"),
        (edited(SLICE, "spec", "devices", 1, name="gpu-0"), "spec.devices[1]: the name 'gpu-0'"),
        (gpus("a", 1, capacity={"memory": {"value": "lots"}}), "'lots' is not a quantity"),
        (gpus("a", 1, attributes={"v": {"version": "1.2"}}), "'1.2' is not such as 1.2.3"),
        (gpus("a", 1, attributes={"model": "x"}), "attributes[model]: expected a mapping"),
        (gpus("a", 1, taints=[{"key": "k", "effect": "Nope"}]), "taints[0].effect: expected"),
        (edited(gpu_claim("c"), *REQUEST, exactly=None), "requests[0]: needs either `exactly`"),
        (edited(gpu_claim("c"), *REQUEST, "exactly", allocationMode="All"), "count: must be left"),
        (gpu_claim("c") | {"apiVersion": "resource.k8s.io/v1alpha2"}, "v1alpha2 is too old"),
        (
            edited(gpu_claim("c"), "spec", "devices", constraints=[{"matchAttribute": "model"}]),
            "constraints[0]: the attribute needs its domain",
        ),
        (b.pod("p", resourceClaims=[{"name": "gpu"}]), "resourceClaims[0]: needs either"),
    ],
)
def test_a_malformed_object_is_named_with_its_field(manifest, message):
    with pytest.raises(kuberth.InputError) as raised:
        kuberth.load(b.new(manifest))
    assert message in str(raised.value)
    assert manifest["kind"] in str(raised.value)


def test_a_misspelt_field_gets_a_warning():
    with pytest.warns(kuberth.InputWarning, match="selector: unknown.*did you mean selectors"):
        kuberth.load(b.new(edited(gpu_claim("c"), *REQUEST, "exactly", selector=[])))


def test_a_snapshot_keeps_devices_but_not_a_drivers_parameters(tmp_path):
    config = [{"opaque": {"driver": "gpu.example.com", "parameters": {"token": "hidden"}}}]
    objects = b.node("a"), SLICE, gpu_class(config=config), gpu_template(2)
    written = b.write(tmp_path / "in.json", *objects)
    assert main(["snapshot", str(tmp_path / "snapshot.json"), "-f", written]) == 0
    assert "hidden" not in (tmp_path / "snapshot.json").read_text()
    world = kuberth.load(tmp_path / "snapshot.json", b.deployment("app", 2, **using()))
    assert [each.node for each in kuberth.schedule(world).decisions] == ["a", None]
