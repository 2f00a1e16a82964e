"""Which plugins run, in the order in which they are asked."""

from collections.abc import Callable

from kuberth.framework.fleet.custom import CustomRule
from kuberth.framework.fleet.sdk import Clusters
from kuberth.karmada.plugin import KarmadaPlugin
from kuberth.karmada.plugins import (
    api_enablement,
    cluster_affinity,
    cluster_eviction,
    cluster_locality,
    cluster_ready,
    spread_constraint,
    taint_toleration,
    workload_affinity,
    workload_anti_affinity,
)
from kuberth.karmada.settings import Settings
from kuberth.objects.errors import InputError, Warn

_ALWAYS = (
    api_enablement.PLUGIN,
    taint_toleration.PLUGIN,
    cluster_affinity.PLUGIN,
    spread_constraint.PLUGIN,
    cluster_eviction.PLUGIN,
    cluster_locality.PLUGIN,
)
_GROUPS = workload_affinity.PLUGIN, workload_anti_affinity.PLUGIN
BUILT_IN = frozenset(each.name for each in (*_ALWAYS, *_GROUPS, cluster_ready.PLUGIN))


def enabled_plugins(
    settings: Settings, clusters: Callable[[], Clusters], warn: Warn
) -> list[KarmadaPlugin]:
    """Return the plugins that `--plugins` and the feature gates turn on, users' own last.

    In the flag, `*` is all of them. Then, from left to right, `Name` adds one and `-Name` removes
    it.
    """
    plugins = [*_ALWAYS, *(_GROUPS if settings.gates.workload_affinity else ())]
    plugins += [_adapted(rule, clusters) for rule in settings.custom]
    known = {plugin.name for plugin in plugins}
    chosen = set(known) if "*" in settings.enabled_plugins else set()
    for item in settings.enabled_plugins:
        if item in known:
            chosen.add(item)
        elif (name := item.lstrip("-")) in known:
            chosen.discard(name)
        elif item != "*":
            lacking = "needs its feature gate" if name in BUILT_IN else "is not a known plugin"
            warn(f"--plugins: {name} {lacking}, and changes nothing")
    first = [cluster_ready.PLUGIN] if settings.gates.failover else []
    return first + [plugin for plugin in plugins if plugin.name in chosen]


def _adapted(rule: CustomRule, clusters: Callable[[], Clusters]) -> KarmadaPlugin:
    if rule.name in BUILT_IN:
        raise InputError(f"plugin {rule.name}: a built-in plugin has that name")
    return KarmadaPlugin(
        rule.name,
        (lambda each: rule.filter(each.binding, clusters())) if rule.filters else None,
        (lambda each: rule.weight * rule.score(each.binding, clusters())) if rule.scores else None,
    )
