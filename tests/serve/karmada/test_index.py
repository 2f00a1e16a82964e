import random

import pytest

from kuberth.framework.fleet.views import view_of
from kuberth.karmada.binding import Binding
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.cluster_table import ClusterTable
from kuberth.karmada.triggers import concerns
from kuberth.objects.decode import from_manifest
from kuberth.serve.karmada.cached_binding import CachedBinding
from kuberth.serve.karmada.index import BindingIndex
from tests.builders import resource
from tests.serve.karmada.hub import KINDS, WORK, only


def random_entry(dice):
    terms = [{"affinityName": name, "clusterNames": [name]} for name in dice.sample("abc", 2)]
    spec = {
        "resource": {"apiVersion": "v1", "kind": "Pod", "name": "x"},
        "placement": dice.choice(
            [None, {}, only(dice.choice("abc")), {"clusterAffinities": terms}]
        ),
        "clusters": [{"name": name} for name in dice.choices("abc", k=dice.randint(0, 2))],
    }
    status = {
        "schedulerObservedGeneration": dice.randint(0, 1),
        "schedulerObservingAffinityName": dice.choice("abc"),
        "conditions": [{"type": "Scheduled", "status": dice.choice(["True", "False"])}],
    }
    name = f"b{dice.randrange(30)}"
    written = resource(WORK, "ResourceBinding", name, "default", spec=spec, status=status)
    return CachedBinding(view_of(from_manifest(written), Binding))


@pytest.mark.parametrize("seed", range(5))
def test_after_churn_the_index_finds_what_a_scan_does(seed):
    dice, index, entries = random.Random(seed), BindingIndex(), {}
    for _ in range(200):
        entry = random_entry(dice)
        if old := entries.pop(entry.key, None):
            index.remove(old)
        if dice.random() < 0.8:
            entries[entry.key] = entry
            index.add(entry)

    def scan(test):
        return {key for key, entry in entries.items() if test(entry.binding)}

    cluster = view_of(from_manifest(resource(*KINDS[-1][:2], "a")), Cluster)
    assert set(index.on("a")) == scan(lambda each: "a" in each.spec.targets)
    assert set(index.refused()) == scan(lambda each: each.status.scheduled.status == "False")
    concerned = scan(lambda each: concerns(each, ClusterTable([cluster])))
    assert set(index.concerned_by(cluster)) == concerned
