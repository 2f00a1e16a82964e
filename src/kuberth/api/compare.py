"""`compare`, for Python callers. It is public: add to it, and change nothing."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, Unpack

from kuberth.api.options import Options, Path, settings_of, warn
from kuberth.api.public import World
from kuberth.objects.errors import InputError
from kuberth.planning import comparison
from kuberth.planning.comparison import ConfigResult


def compare(
    world: World,
    configs: Mapping[str, Path | Mapping[str, Any] | None],
    *,
    afresh: bool = False,
    **options: Unpack[Options],
) -> dict[str, ConfigResult]:
    """Place the pending pods, or with `afresh` all pods, under each of the named configurations.

    None stands for kube-scheduler's defaults.
    """
    if "config" in options:
        raise TypeError("compare() takes its configurations in `configs`, and no `config`")
    if not isinstance(configs, Mapping) or len(configs) < 2:
        raise InputError("configs: expected a mapping of two or more names to configurations")
    plugins = options.get("plugins", ())
    options["plugins"] = plugins if isinstance(plugins, str | type) else list(plugins)
    options["now"] = options.get("now") or datetime.now(UTC)
    settings = {name: settings_of(options | {"config": each}) for name, each in configs.items()}
    return comparison.compare(world._contents, settings, warn, afresh).results
