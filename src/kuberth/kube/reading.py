"""Reading a whole cluster once, for the offline commands."""

import asyncio
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from kuberth.kube.api import Api
from kuberth.kube.connection import Connection
from kuberth.kube.decoding import Item, ItemDecoder, Undecodable
from kuberth.kube.errors import KubeError, StatusError
from kuberth.kube.listing import list_all, locate
from kuberth.kube.version import server_version
from kuberth.objects.autoscalers import ScaledObject
from kuberth.objects.devices import ResourceSlice
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.kinds import DEVICE_KINDS, VIEWS
from kuberth.objects.meta import GroupKind, Object
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.release import Versions
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.objects.teams import TEAM_KINDS

FORBIDDEN = "may not be listed with these credentials"
_ESSENTIAL = (Node.GROUP_KIND, Pod.GROUP_KIND)
_OFTEN_ABSENT = (*DEVICE_KINDS, ScaledObject.GROUP_KIND)
_UNSERVED = "are not served by this cluster"
_LACKING = "the pods that they still lack"
_SPREADING = "the default spreading of their pods"
_SCALING = "the bounds that they put on replicas"
_ATTACH_LIMITS = "nodes' limits on attached volumes"
_STORAGE_ROOM = "how much storage is free for new volumes"
_DEVICES = "the devices of DRA, and refuses the pending pods that need them"
_IGNORED_WITHOUT = {
    "Namespace": "namespaces' labels in pod affinity, and their node selectors and tolerations",
    "Service": _SPREADING,
    "PodDisruptionBudget": "disruption budgets",
    "PriorityClass": "the priorities that new pods get from them",
    "RuntimeClass": "the overhead and node selection that new pods get from them",
    "LimitRange": "the default requests and the bounds of new pods",
    "ResourceQuota": "the quotas that may refuse new pods",
    "HorizontalPodAutoscaler": _SCALING,
    "ScaledObject": _SCALING,
    "PersistentVolumeClaim": "existing claims, and refuses the pending pods that use them",
    "PersistentVolume": "existing volumes, and refuses the pending pods that need them",
    "StorageClass": "storage classes, and refuses the pending pods that need a new volume",
    "CSINode": _ATTACH_LIMITS,
    "VolumeAttachment": "volumes that are still attached without a pod",
    "CSIDriver": _STORAGE_ROOM,
    "CSIStorageCapacity": f"{_STORAGE_ROOM}, and refuses pods whose driver reports it",
    "DeviceClass": _DEVICES,
    "ResourceSlice": _DEVICES,
    "ResourceClaim": _DEVICES,
    "ResourceClaimTemplate": "claim templates, and refuses the new pods that use them",
    "DeviceTaintRule": "the taints that they put on devices",
    "Deployment": _LACKING,
    "DaemonSet": _LACKING,
    "Job": _LACKING,
    "CronJob": _LACKING,
    "ReplicaSet": f"{_LACKING}, and {_SPREADING}",
    "StatefulSet": f"{_LACKING}, and {_SPREADING}",
    "ReplicationController": f"{_LACKING}, and {_SPREADING}",
}


class PodsForbiddenError(InputError):
    """The credentials may not list nodes, or may not list pods."""


def read_cluster(
    connection: Connection,
    further_kinds: Iterable[GroupKind],
    warn: Warn,
    advance: Callable[[int], None] | None = None,
    optional_kinds: Iterable[GroupKind] = (),
    versions: Versions | None = None,
    with_pods: bool = True,
) -> list[Object]:
    """List the objects of every kind that has a view, and of the further and optional kinds.

    A kind that is forbidden or not served gets a warning, except an optional one that is not
    served. Any other failure, or one for nodes or pods, raises InputError. `advance` is given the
    number of objects read so far. `versions` is told the server's. Nothing is ever written.
    Nodes and pods are left out unless `with_pods`.
    """
    expected = dict.fromkeys([*VIEWS, *sorted(further_kinds)])
    kinds = list(expected | dict.fromkeys([*sorted(TEAM_KINDS), *optional_kinds]))
    kinds = [kind for kind in kinds if with_pods or kind not in _ESSENTIAL]
    reader = _Reader(connection, advance, versions)
    try:
        listed = reader.read(kinds)
    except KubeError as error:
        status = error.status if isinstance(error, StatusError) else 0
        problem = "the server refused the credentials; log in again" if status == 401 else error
        failure = PodsForbiddenError if status == 403 else InputError
        raise failure(f"cannot read the cluster at {connection.server}: {problem}") from None
    results = dict(zip(kinds, listed, strict=True))
    claims, slices = results[ResourceClaim.GROUP_KIND], results[ResourceSlice.GROUP_KIND]
    lacks_claims = isinstance(claims, str) or any(type(each) is Undecodable for each in claims)
    if lacks_claims and slices and not isinstance(slices, str):  # Taken devices would look free.
        results[ResourceSlice.GROUP_KIND] = "are of no use without all ResourceClaims"
    objects = []
    for kind, result in results.items():
        if result == _UNSERVED and (kind not in expected or kind in _OFTEN_ABSENT):
            continue
        if isinstance(result, str):
            ignored = _IGNORED_WITHOUT.get(kind.kind) if kind in VIEWS else None
            # Snapshots store this text, and `check` finds the kind at its start.
            warn(gap := f"{kind} objects {result}, so the answer ignores {ignored or 'them'}")
            if versions:
                versions.gaps.append(gap)
            continue
        for obj in result:
            if isinstance(obj, Undecodable):
                warn(f"{obj.problem}; the answer ignores this object")
            else:
                objects.append(obj)
    return objects


_Result = list[Object] | str
"""A kind's objects, or why there are none."""


class _Reader:
    def __init__(
        self,
        connection: Connection,
        advance: Callable[[int], None] | None,
        versions: Versions | None,
    ) -> None:
        self._versions = versions
        self._api = Api(connection, qps=50, burst=300, fence=lambda: 0)
        self._advance = advance or (lambda _: None)
        self._count = 0

    def read(self, kinds: list[GroupKind]) -> list[_Result]:
        try:
            asyncio.get_running_loop()
        except RuntimeError:
            return asyncio.run(self._read_all(kinds))
        with ThreadPoolExecutor() as threads:  # A notebook's own loop cannot wait for us.
            return threads.submit(asyncio.run, self._read_all(kinds)).result()

    async def _read_all(self, kinds: list[GroupKind]) -> list[_Result]:
        async with self._api:
            tasks = [asyncio.create_task(self._read_kind(kind)) for kind in kinds]
            try:
                results = [await task for task in tasks]  # In order, so the error never varies.
                if self._versions:
                    self._versions.server = await server_version(self._api)
                return results
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.gather(*tasks, return_exceptions=True)

    async def _read_kind(self, kind: GroupKind) -> _Result:
        try:
            if resource := await locate(self._api, kind):
                decode = ItemDecoder(resource, self._api.connection.server)
                objects, _ = await list_all(self._api, resource, lambda i: self._take(decode, i))
                return objects
        except StatusError as error:
            if kind in _ESSENTIAL or error.status not in (403, 404):
                raise
            if error.status == 403:
                return FORBIDDEN
        return _UNSERVED

    def _take(self, decode: ItemDecoder, item: Item) -> Object:
        self._count += 1
        self._advance(self._count)
        return decode(item)
