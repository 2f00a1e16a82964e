"""What every question in the Python interface takes beside its own arguments."""

import os
import warnings
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, TypedDict

from kuberth.api.setup import Setup, set_up
from kuberth.framework.fleet.sdk import ClusterPlugin
from kuberth.pods.sdk.interface import PodPlugin

Path = str | os.PathLike[str]


class InputWarning(UserWarning):
    """The input is usable, but may not mean what its author thinks, or is not fully modelled."""


class Options(TypedDict, total=False):
    """The keyword arguments that every question takes."""

    config: Path | Mapping[str, Any] | None
    plugins: Iterable[str | type[PodPlugin] | type[ClusterPlugin]]
    feature_gates: Mapping[str, bool] | None
    seed: int | None
    now: datetime | None


def warn(message: str) -> None:
    """Give a Python caller an InputWarning."""
    warnings.warn(message, InputWarning, stacklevel=2)


def setup_of(options: Options, with_fleets: bool = False) -> Setup:
    """Turn options into settings. An unknown option is a TypeError, as for any function."""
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
    )
