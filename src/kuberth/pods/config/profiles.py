"""From a configured profile to the plugins that run, in order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from kuberth.objects.errors import InputError, Warn
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.pods.config.v1 import (
    ExtensionPoints,
    PluginRef,
    PluginSet,
    ProfileConfig,
    SchedulerConfig,
)
from kuberth.pods.features import Features
from kuberth.pods.framework.plugin import (
    BindPlugin,
    FilterPlugin,
    Plugin,
    ReservePlugin,
    ScorePlugin,
)
from kuberth.pods.framework.profile import Profile
from kuberth.pods.plugins.gang_topology import GangTopology
from kuberth.pods.plugins.gpu.sharing import GpuSharing
from kuberth.pods.plugins.registry import DEFAULT_PLUGINS, OPTIONAL_PLUGINS, Entry
from kuberth.pods.plugins.resource_pools import ResourcePools
from kuberth.pods.plugins.unmodelled import Unmodelled

P = TypeVar("P", bound=Plugin[Any])

# What a kubelet checks before it runs a pod that came to it without a scheduler.
_KUBELET_CHECKS = (
    "NodeName",
    "NodeAffinity",
    "NodePorts",
    "NodeResourcesFit",
    "NodeDeclaredFeatures",
)
_POINTS = dict(
    zip(ExtensionPoints.__struct_fields__, ExtensionPoints.__struct_encode_fields__, strict=True)
)
# For each stage: the one whose plugins rely on it, and why it is not left out alone.
_INSEPARABLE = {
    "queue_sort": ("", "the queue has no other order"),
    "pre_filter": ("filter", "its filter needs that stage; disable it at filter too"),
    "pre_score": ("score", "its score needs that stage; disable it at score too"),
    "pre_bind": ("reserve", "what it reserves needs that stage; disable it at reserve too"),
}


@dataclass(frozen=True)
class Profiles:
    """Builds the profiles of one configuration."""

    config: SchedulerConfig
    where: str
    """The configuration's file, for messages."""
    features: Features
    extra: Mapping[str, Entry]
    """Users' plugins."""
    enable: Sequence[str]
    """Those of them that run in every profile that does not disable them."""
    warn: Warn

    def build(self) -> list[Profile]:
        written = self.config.profiles or (ProfileConfig(),)
        return [
            self._profile(each, f"{self.where}: profiles[{n}]") for n, each in enumerate(written)
        ]

    def _profile(self, written: ProfileConfig, where: str) -> Profile:
        known = DEFAULT_PLUGINS | OPTIONAL_PLUGINS | dict(self.extra)
        points = written.plugins
        missing = self._check_names(points, known, where)
        defaults = [
            PluginRef(name, known[name].weight) for name in (*DEFAULT_PLUGINS, *self.enable)
        ]
        everywhere = [ref for ref in _overlay(defaults, points.multi_point) if ref.name in known]
        running = {
            point: _at_point(
                [ref for ref in everywhere if point in known[ref.name].points],
                getattr(points, point),
            )
            for point in _POINTS
        }
        plugins = self._make(written, known, {r.name for rs in running.values() for r in rs}, where)
        self._check_stages(points, running, where)

        def at(point: str, kind: type[P]) -> list[tuple[P, int]]:
            found = ((plugins.get(ref.name), ref.weight or 1) for ref in running[point])
            return [(plugin, weight) for plugin, weight in found if isinstance(plugin, kind)]

        filters = at("filter", FilterPlugin)
        filters = [
            each for each in at("pre_enqueue", FilterPlugin) if each[0] not in dict(filters)
        ] + filters
        return Profile(
            written.scheduler_name or DEFAULT_SCHEDULER,
            [
                Unmodelled(missing, self.features),
                ResourcePools(None, self.features),
                GangTopology(None, self.features),
                *(plugin for plugin, _ in filters),
                GpuSharing(None, self.features),
            ],
            [each for each in at("score", ScorePlugin) if each[0].is_scoring],
            [plugin for plugin, _ in at("reserve", ReservePlugin)],
            any(ref.name == "DefaultPreemption" for ref in running["post_filter"]),
            [plugin for plugin, _ in at("pre_bind", BindPlugin)],
            [plugin for plugin, _ in at("bind", BindPlugin)],
            any(ref.name == "DefaultBinder" for ref in running["bind"]),
            [plugin for plugin, _ in at("post_bind", BindPlugin)],
            any(ref.name == "DynamicResources" for ref in running["post_filter"]),
        )

    def _check_names(
        self, points: ExtensionPoints, known: dict[str, Entry], where: str
    ) -> list[str]:
        """Returns the enabled plugins that we do not have."""
        missing: dict[str, None] = {}
        for point, written_as in _POINTS.items():
            plugins: PluginSet = getattr(points, point)
            field = f"{where}.plugins.{written_as}"
            for name in (ref.name for ref in plugins.enabled):
                if name not in known:
                    missing[name] = None
                elif point != "multi_point" and point not in known[name].points:
                    raise InputError(f"{field}.enabled: {name} is not a {written_as} plugin")
            for name in (ref.name for ref in plugins.disabled):
                if name != "*" and name not in known:
                    self.warn(f"{field}.disabled: there is no plugin {name}")
        for name in missing:
            self.warn(
                f"{where}: the plugin {name} is not modelled, so this profile places no pods; "
                "load it with --plugin, or take it out to see the answer without it"
            )
        return list(missing)

    def _check_stages(
        self, points: ExtensionPoints, running: dict[str, list[PluginRef]], where: str
    ) -> None:
        """Warn of a plugin that is turned off at a stage which we cannot leave out on its own."""
        for point, (partner, consequence) in _INSEPARABLE.items():
            turned_off: PluginSet = getattr(points, point)
            still_on = {ref.name for ref in running[point]}
            needing = [ref.name for ref in running[partner]] if partner else ["PrioritySort"]
            for name in needing:
                entry = DEFAULT_PLUGINS.get(name) or self.extra.get(name)
                is_stage = entry is not None and point in entry.points
                if is_stage and turned_off.disables(name) and name not in still_on:
                    self.warn(
                        f"{where}.plugins.{_POINTS[point]}.disabled: {name} runs all the same, "
                        f"since {consequence}"
                    )

    def _make(
        self, written: ProfileConfig, known: dict[str, Entry], used: set[str], where: str
    ) -> dict[str, Plugin[Any] | None]:
        args: dict[str, tuple[dict[str, Any], str]] = {
            name: ({}, where) for name in known if name in used
        }
        for index, each in enumerate(written.plugin_config):
            field = f"{where}.pluginConfig[{index}]"
            if each.name in args or each.name in DEFAULT_PLUGINS:
                args[each.name] = each.args, f"{field}.args"
            elif each.name not in used:
                self.warn(f"{field}: no plugin {each.name} is enabled to take these arguments")
        extenders = self.config.extenders
        left = [r.name for e in extenders for r in e.managed_resources if r.ignored_by_scheduler]
        if left and "NodeResourcesFit" in args:
            given, field = args["NodeResourcesFit"]
            args["NodeResourcesFit"] = given | {"ignoredResources": left}, field
        return {
            name: known[name].make(given, self.features, at) for name, (given, at) in args.items()
        }


def kubelet_profile(features: Features) -> Profile:
    """The checks of a kubelet, for a pod that names its node and so bypasses the scheduler."""
    plugins = [DEFAULT_PLUGINS[name].make({}, features, "") for name in _KUBELET_CHECKS]
    checks = [plugin for plugin in plugins if isinstance(plugin, FilterPlugin)]
    return Profile("kubelet", [Unmodelled([], features), *checks, GpuSharing(None, features)])


def _overlay(defaults: list[PluginRef], changes: PluginSet) -> list[PluginRef]:
    """In `multiPoint`, a default plugin that is listed again keeps its place."""
    kept = {ref.name: ref for ref in defaults if not changes.disables(ref.name)}
    return list((kept | {ref.name: ref for ref in changes.enabled}).values())


def _at_point(inherited: list[PluginRef], changes: PluginSet) -> list[PluginRef]:
    """At one point, a plugin that is listed again comes first, and a new one last."""
    kept = {ref.name: ref for ref in inherited if not changes.disables(ref.name)}
    listed = {ref.name for ref in changes.enabled}
    return [
        *(ref for ref in changes.enabled if ref.name in kept),
        *(ref for ref in kept.values() if ref.name not in listed),
        *(ref for ref in changes.enabled if ref.name not in kept),
    ]
