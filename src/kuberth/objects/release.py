"""Kubernetes releases, as servers, kubelets and users write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from kuberth.objects.node import Node

_VERSION = re.compile(r"v?([0-9]{1,4})\.([0-9]{1,4})(\.[0-9]+)?([-+][\w.+-]*)?", re.ASCII)


class Release(NamedTuple):
    """A minor release. `str` gives `1.36`."""

    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


def release_of(version: str) -> Release | None:
    """Read `1.36`, `v1.36.2` or a provider's `v1.36.2-eks-4f2d`. Any other text gives None."""
    found = _VERSION.fullmatch(version.strip())
    return Release(int(found[1]), int(found[2])) if found else None


class Clue(NamedTuple):
    release: Release
    origin: str
    """Where it comes from, such as "the server's version"."""


@dataclass
class Versions:
    """What the sources of some objects say of their cluster's version, and of what they lack.

    Readers fill it in.
    """

    server: str = ""
    """From a live API server."""
    cluster: str = ""
    """That server's context and address, for a person."""
    recorded: str = ""
    """From the last snapshot that has one."""
    gaps: list[str] = field(default_factory=list)
    """The warnings about what could not be read from the cluster."""

    @property
    def known(self) -> str:
        """The version for a file of these objects to record, or ""."""
        return self.server if release_of(self.server) else self.recorded

    def best_clue(self, nodes: Iterable[Node]) -> Clue | None:
        """Return the server's release, else the recorded one, else the newest kubelet's."""
        if release := release_of(self.server):
            return Clue(release, "the server's version")
        if release := release_of(self.recorded):
            return Clue(release, "the snapshot's version")
        kubelets = {node.status.node_info.kubelet_version for node in nodes}
        newest = max(filter(None, map(release_of, kubelets)), default=None)
        return newest and Clue(newest, "the newest kubelet's version")
