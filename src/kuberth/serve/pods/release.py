"""Finds out which release's rules a live scheduler is to follow."""

import asyncio
import logging

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.backoff import backoff
from kuberth.kube.errors import KubeError
from kuberth.kube.resources import resource_of
from kuberth.kube.version import server_version
from kuberth.objects.meta import Fields
from kuberth.objects.node import Node
from kuberth.objects.release import Clue, Versions
from kuberth.pods.features import DEFAULT_RELEASE

log = logging.getLogger(__name__)


class _Nodes(Fields, frozen=True):
    items: tuple[Node, ...] = ()


async def cluster_release(api: Api) -> Clue:
    """Return the server's release, or else the newest kubelet's. It waits out any outage."""
    failures = 0
    while True:
        try:
            versions = Versions(await server_version(api))
            clue = versions.best_clue(() if versions.server else await _nodes(api))
            return clue or Clue(DEFAULT_RELEASE, "default")
        except KubeError as error:
            failures += 1
            log.warning("cannot read the server's version", extra={"error": str(error)})
            await asyncio.sleep(backoff(failures, 0.1, 5))


async def _nodes(api: Api) -> tuple[Node, ...]:
    try:
        return msgspec.json.decode(await api.get(resource_of(Node).path()), type=_Nodes).items
    except msgspec.DecodeError:
        return ()
