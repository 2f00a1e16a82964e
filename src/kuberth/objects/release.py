"""Kubernetes releases, as servers, kubelets and users write them."""

import re
from typing import NamedTuple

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
