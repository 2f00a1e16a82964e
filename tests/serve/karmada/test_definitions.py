"""Against schemas that check and prune, where the small definitions keep anything."""

from pathlib import Path

import pytest
import yaml

from tests.builders import new, resource
from tests.serve.karmada.hub import (
    DIVIDED,
    POLICY,
    Hub,
    condition_of,
    installed,
    only,
    small_definitions,
)

UPSTREAM = Path(__file__).parents[4] / "shared/data/crds/karmada"


@pytest.mark.skipif(not UPSTREAM.exists(), reason="Karmada's own definitions are not at hand")
def test_karmadas_own_definitions_take_every_kind_of_write(plane):
    files = [*UPSTREAM.glob("work.*"), *UPSTREAM.glob("cluster.*"), *UPSTREAM.glob("*policies*")]
    definitions = [yaml.load(each.read_text(), yaml.CSafeLoader) for each in files]
    with installed(plane, definitions), Hub(plane) as hub:
        hub.cluster("a", 10)
        terms = [{"affinityName": name, "clusterNames": [name]} for name in "xa"]
        web = hub.binding("web", 2, DIVIDED | {"clusterAffinities": terms})
        hub.start()
        status = hub.lands(web, a=2)["status"]
        assert status["schedulerObservingAffinityName"] == "a"
        assert status["lastScheduledTime"]
        hub.refused(hub.change(web, replicas=99), "Unschedulable")
        hub.refused(hub.binding("wide", 1, only("x"), namespace=None), "NoClusterFit")


def test_a_status_that_keeps_only_conditions_settles(plane):
    definitions = list(small_definitions())
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    status = {"type": "object", "properties": {"conditions": {"type": "array", "items": anything}}}
    schema = {"type": "object", "properties": {"spec": anything, "status": status}}
    definitions[0]["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    with installed(plane, definitions), Hub(plane) as hub:
        cluster, proxy = hub.cluster("a"), hub.behind_proxy()
        hub.api.create(new(resource(POLICY, "ClusterPropagationPolicy", "p", spec={})))
        web = hub.binding("web", 2, None, labels={"clusterpropagationpolicy.karmada.io/name": "p"})
        hub.start()
        hub.until(lambda: condition_of(hub.api.get(web)), "it was scheduled")
        hub.api.patch(cluster, {"metadata": {"labels": {"any": "change"}}})
        twice = 'attempts_total{result="scheduled",schedule_type="ReconcileSchedule"} 2'
        hub.until(lambda: twice in hub.metrics(), "it was looked at again")
        assert [each.method for each in proxy.requests].count("PATCH") == 2
