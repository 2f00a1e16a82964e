"""Tells the volume controller which volume, or which node, each of a pod's claims is to have."""

from typing import Any

from kuberth.kube.api import Api
from kuberth.kube.errors import KubeError
from kuberth.kube.resources import resource_of
from kuberth.objects.meta import Object
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.storage import SELECTED_NODE, PersistentVolume
from kuberth.pods.framework.status import DecisionError
from kuberth.pods.loop.actions import PreBind

_BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"


async def claim_volumes(api: Api, action: PreBind) -> None:
    """Write the pod's marked claims and volumes. A failed write raises DecisionError."""
    for before, after in action.changes:
        if isinstance(after, ResourceClaim):
            continue
        assert before is not None
        assert after is not None
        if isinstance(before, PersistentVolume) and before.spec.claim_ref:
            continue  # It is reserved for this claim already.
        try:
            path = resource_of(type(before)).path(before.namespace, before.name)
            await api.patch(path, _patch(after, action.node))
        except KubeError as error:
            problem = f'running PreBind plugin "VolumeBinding": binding volumes: {error}'
            raise DecisionError(problem) from None


def _patch(marked: Object, node: str) -> dict[str, Any]:
    # With the version, the write fails if anyone else has got there first.
    version = {"resourceVersion": marked.metadata.resource_version}
    if not isinstance(marked, PersistentVolume) or not (ref := marked.spec.claim_ref):
        return {"metadata": version | {"annotations": {SELECTED_NODE: node}}}
    claim = {"namespace": ref.namespace, "name": ref.name, "uid": ref.uid}
    return {
        "metadata": version | {"annotations": {_BOUND_BY_CONTROLLER: "yes"}},
        "spec": {"claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", **claim}},
    }
