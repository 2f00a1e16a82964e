"""`kuberth schedule` on a real API server predicts what `serve pods` then does there."""

import pytest

from kuberth.objects.storage import SELECTED_NODE
from tests import builders as b
from tests.pods.loop.worlds import PRIORITIES, random_world
from tests.serve.pods.test_teams import define, prediction


def create(live, world):
    """A real server takes a pod's priority only from a class."""
    kind = "scheduling.k8s.io/v1", "PriorityClass"
    live.create(*(b.resource(*kind, f"p{value}", value=value) for value in set(PRIORITIES)))
    for pod in (each for each in world if each["kind"] == "Pod"):
        pod["spec"]["priorityClassName"] = f"p{pod['spec'].pop('priority')}"
    live.create(*world)


def provision(live, made):
    """Do the provisioner's part for each claim that has been given a node."""
    for meta in (each["metadata"] for each in live.api.list("v1", "PersistentVolumeClaim")):
        if (node := meta.get("annotations", {}).get(SELECTED_NODE)) and meta["name"] not in made:
            ref = {key: meta[key] for key in ("namespace", "name", "uid")}
            live.create(b.volume(f"made-{meta['name']}", on=node, claimRef=ref))
            made.add(meta["name"])


# In each, gangs run, pods borrow, and claims are bound both ways. None has evictions, as a real
# victim takes a while to go, and the pods behind its preemptor are decided meanwhile.
@pytest.mark.parametrize("seed", [3, 17, 50])
def test_serve_pods_binds_each_pod_where_schedule_said(live, seed):
    define(live)
    create(live, random_world(seed, running=False))
    live.plane.start_controllers("persistentvolume-binder")
    predicted, victims = prediction(live)
    assert predicted
    assert not victims
    pods = {each["metadata"]["name"] for each in live.api.list("v1", "Pod")}

    live.start()
    made = set()

    def all_are_bound():
        provision(live, made)
        return len(live.bound()) >= len(predicted)

    live.until(all_are_bound, f"{len(predicted)} pods were bound")
    for name in pods - predicted.keys():
        assert live.condition(name)["status"] == "False"
    assert live.bound() == predicted
