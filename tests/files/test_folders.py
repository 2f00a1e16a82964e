import gzip
import os

import pytest

from kuberth.files.read import read_objects
from kuberth.objects.errors import InputError


def pod(name):
    return f"apiVersion: v1\nkind: Pod\nmetadata:\n  name: {name}\n"


def names(warnings):
    return [obj.name for obj in read_objects(["."], warnings.append)]


def test_manifests_come_in_order_and_other_files_are_skipped(save, warnings):
    save(pod("c"), "c.YML")
    save(gzip.compress(pod("b").encode()), "b/deep/b.yaml.gz")
    save(pod("a"), "a.yaml")
    save(pod("hidden"), ".git/x.yaml")
    save(pod("readme"), "README.md")
    save("apiVersion: v2\nname: chart\n", "Chart.yaml")
    save("kind: DaemonSet\nreplicas: 2\n", "values.yaml")
    save([{"op": "add", "path": "/spec"}], "patch.json")
    save("", "empty.yaml")
    os.mkfifo("pipe.json")
    assert names(warnings) == ["a", "b", "c"]
    assert not warnings


def test_a_cluster_info_folder(save, warnings):
    save(
        {"kind": "NodeList", "apiVersion": "v1", "items": [{"metadata": {"name": "a"}}]},
        "nodes.json",
    )
    save({"kind": "PodList", "apiVersion": "v1", "items": []}, "default/pods.json")
    save(b"==== START logs for \xff", "default/web/logs.txt")
    assert names(warnings) == ["a"]
    assert not warnings


def test_links_are_followed_once(save, warnings):
    save(pod("a"), "app/a.yaml")
    os.symlink("..", "app/loop")
    os.symlink("self", "app/self")
    os.symlink("app/a.yaml", "again.yaml")
    assert names(warnings) == ["a"]


def test_what_may_surprise_is_said(save, warnings):
    save("kind: Kustomization\napiVersion: kustomize.config.k8s.io/v1beta1\n", "kustomization.yaml")
    save("a: [", "notes.yaml")
    assert names(warnings) == []
    for warning, topic in zip(warnings, ["kustomize", "notes.yaml", "holds no"], strict=True):
        assert topic in warning


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (pod("a") + "spec: [", "invalid YAML"),
        ('{"apiVersion": "v1", "items": [', "invalid JSON"),
        (pod("{{ .Values.name }}"), "Helm template"),
        ("apiVersion: v1\nmetadata: {name: a}\n", "kind: is missing"),
        (pod("a") + "---\nspec: {}\n", "kind: is missing"),
    ],
)
def test_a_broken_manifest_is_an_error(save, warnings, broken, message):
    save(broken, "app.yaml")
    with pytest.raises(InputError, match=f"app.yaml.*{message}"):
        names(warnings)
