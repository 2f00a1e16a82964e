"""What every question in the Python interface takes beside its own arguments."""

import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict

from kuberth.api.setup import Setup, set_up
from kuberth.framework.fleet.sdk import ClusterPlugin
from kuberth.objects.errors import InputError
from kuberth.objects.release import Release, release_of
from kuberth.pods.sdk.interface import PodPlugin

Path = str | os.PathLike[str]


class InputWarning(UserWarning):
    """The input is usable, but may not mean what its author thinks, or is not fully modelled."""


class Options(TypedDict, total=False):
    """The keyword arguments that every question takes."""

    config: Path | Mapping[str, Any] | None
    plugins: Iterable[str | type[PodPlugin] | type[ClusterPlugin]]
    feature_gates: Mapping[str, bool] | None
    kubernetes_version: str | None
    seed: int | None
    now: datetime | None


def warn(message: str) -> None:
    """Give a Python caller an InputWarning."""
    warnings.warn(message, InputWarning, stacklevel=2)


def setup_of(options: Options, found: Release, with_fleets: bool = False) -> Setup:
    """Turn options into settings, for the release that they name or else the one `found`.

    An unknown option is a TypeError, as for any function.
    """
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return set_up(
        options.get("config"),
        options.get("plugins", ()),
        options.get("feature_gates") or {},
        options.get("seed"),
        options.get("now"),
        warn,
        with_fleets,
        _release(options.get("kubernetes_version")) or found,
    )


def _release(version: object) -> Release | None:
    release = release_of(version) if isinstance(version, str) else None
    if release is None and version is not None:
        raise InputError(f"kubernetes_version: {version!r} is not a string such as '1.36'")
    return release
