"""The calls with which a plan is carried out. There is none that deletes a node or a pod."""

import asyncio
from collections.abc import Iterable
from typing import Any, Self

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.connection import Connection
from kuberth.kube.errors import KubeError, NoReplyError, StatusError
from kuberth.kube.resources import resource_of
from kuberth.objects.decode import Decoder, with_type
from kuberth.objects.meta import Fields, GroupKind
from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.replacements import SIZED, Owner
from kuberth.planning.stored_plan import Eviction, PlannedNode

CORDONED_BY = "kuberth.io/cordoned-by-plan"
_MANAGER = "kuberth-execute"
_ATTEMPTS = 5
_EVICTION_SECONDS = 15


class _List(Fields, frozen=True):
    items: list[msgspec.Raw] | None = None


def is_transient(error: KubeError) -> bool:
    """Return whether the same call may succeed later."""
    if isinstance(error, StatusError):
        return error.status in (409, 429) or error.status >= 500
    return isinstance(error, NoReplyError)


class Cluster:
    """A blocking client, and a context manager. Its calls raise KubeError.

    `mark` is recorded on the nodes that it cordons, so that a later run knows them as its own.
    """

    def __init__(self, connection: Connection, mark: str) -> None:
        self._api = Api(connection, qps=20, burst=50)
        self._runner = asyncio.Runner()
        self._mark = mark

    def __enter__(self) -> Self:
        self._runner.run(self._api.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self._runner.run(self._api.__aexit__())
        self._runner.close()

    def cordon(self, node: PlannedNode) -> bool:
        """Cordon the node unless it is cordoned already, and return whether this did."""
        return self._change(node, self._mark, True)

    def uncordon(self, node: PlannedNode) -> bool:
        """Uncordon the node if the cordon is this plan's, and return whether this did."""
        return self._change(node, None, False)

    def hand_over(self, node: PlannedNode) -> None:
        """Leave the node cordoned, but no longer as this plan's, so that no run undoes that."""
        self._change(node, None, None)

    def evict(self, eviction: Eviction) -> None:
        """Ask for the eviction of the pod with this uid. One that has gone already is no error."""
        namespace, _, name = eviction.pod.partition("/")
        body = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"namespace": namespace, "name": name},
            "deleteOptions": {"preconditions": {"uid": eviction.uid}},
        }
        path = resource_of(Pod).path(namespace, name, "eviction")
        try:
            self._runner.run(self._api.create(path, body, timeout=_EVICTION_SECONDS))
        except StatusError as error:
            if error.status != 404:
                raise

    def progress_of(self, pods: Iterable[str], owners: Iterable[Owner]) -> World:
        """Read the pods in the namespaces of `pods`, and the controllers of the owners' kinds."""
        lists = {(Pod.GROUP_KIND, key.partition("/")[0]) for key in pods}
        lists |= {(GroupKind.parse(each.kind), each.namespace) for each in owners}
        views, world, decode = SIZED | {Pod.GROUP_KIND: Pod}, World(), Decoder()
        for kind, namespace in lists:
            if view := views.get(kind):
                resource = resource_of(view)
                body = self._runner.run(self._api.get(resource.path(namespace)))
                for raw in msgspec.json.decode(body, type=_List).items or ():
                    world.add(decode(with_type(raw, resource.api_version, resource.kind)))
        return world

    def _change(self, node: PlannedNode, mark: str | None, cordoned: bool | None) -> bool:
        # The mark and the cordon change in one write, which fails if the node changed meanwhile.
        path, attempts = resource_of(Node).path(name=node.name), 0
        while True:
            try:
                found = msgspec.json.decode(self._runner.run(self._api.get(path)))
                meta, is_cordoned = found["metadata"], found.get("spec", {}).get("unschedulable")
                is_marked = meta.get("annotations", {}).get(CORDONED_BY) == self._mark
                if meta["uid"] != node.uid or (is_cordoned if cordoned else not is_marked):
                    return False
                changes = {"annotations": {CORDONED_BY: mark}}
                patch = {"metadata": changes | {"resourceVersion": meta["resourceVersion"]}}
                if flips := bool(cordoned or (cordoned is False and _set_the_cordon(meta))):
                    patch["spec"] = {"unschedulable": cordoned}
                self._runner.run(self._api.patch(f"{path}?fieldManager={_MANAGER}", patch))
                return flips
            except KubeError as error:
                if isinstance(error, StatusError) and error.status == 404:
                    return False
                if (attempts := attempts + 1) == _ATTEMPTS or not is_transient(error):
                    raise
                self._runner.run(asyncio.sleep(0.2 * attempts))


def _set_the_cordon(metadata: dict[str, Any]) -> bool:
    """Whether the present cordon is ours. The mark outlives somebody's uncordon and new cordon."""
    managers = {
        entry.get("manager")
        for entry in metadata.get("managedFields", ())
        if "f:unschedulable" in entry.get("fieldsV1", {}).get("f:spec", {})
    }
    return managers == {_MANAGER}
