from datetime import datetime

from kuberth.objects.decode import from_manifest
from kuberth.ocm.explain import explain
from kuberth.ocm.groups import clusters_of
from kuberth.ocm.hub import Hub, typed
from kuberth.ocm.scheduler import PlacementScheduler
from kuberth.ocm.settings import Settings
from tests.ocm import hubs

NOW = datetime.fromisoformat(hubs.NOW)


def view(manifest):
    return typed(from_manifest(manifest))


def decide(*objects, gates=(), now=NOW, status=None, **spec):
    """The placement `app`, on a hub where it may use every cluster."""
    hub = Hub(map(from_manifest, (*hubs.everything(), *objects)))
    placement = view(hubs.placement(**spec) | {"status": status})
    return PlacementScheduler(hub, Settings(dict.fromkeys(gates, True))).decide(placement, now)


def chosen(*objects, **more):
    return " ".join(clusters_of(decide(*objects, **more).groups))


def totals(*objects, **more):
    candidates = explain(decide(*objects, **more), {}).candidates
    return {name: each.total for name, each in candidates.items() if each.feasible}
