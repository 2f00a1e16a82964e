"""From a user's options to a scheduler's settings."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from kuberth.api.configuration import ConfigSource, Configuration, read_configuration
from kuberth.framework.loading import find_entry_point, load_plugin
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.meta import GroupKind
from kuberth.objects.node import Node
from kuberth.objects.release import Clue, Release, Versions
from kuberth.objects.world import World
from kuberth.planning.fleets.table import FLEET_GATES, FleetSettings, fleets_in
from kuberth.pods.config.profiles import Profiles
from kuberth.pods.config.v1 import SchedulerConfig
from kuberth.pods.features import Features, features_of, warn_of_unmodelled_gates
from kuberth.pods.framework.extenders import Extender
from kuberth.pods.framework.profile import Profile
from kuberth.pods.plugins.registry import DEFAULT_PLUGINS, OPTIONAL_PLUGINS, Entry
from kuberth.pods.settings import Settings

if TYPE_CHECKING:
    from kuberth.framework.fleet.custom import CustomRule
    from kuberth.framework.fleet.sdk import ClusterPlugin
    from kuberth.pods.sdk.interface import PodPlugin

    Plugin = str | type[PodPlugin] | type[ClusterPlugin]


@dataclass(frozen=True)
class Setup:
    """The schedulers' settings, and what must be read from a cluster for the user's plugins."""

    settings: Settings
    gates: Mapping[str, bool]
    build_profiles: Callable[[Features], Sequence[Profile]]
    kinds: frozenset[GroupKind] = field(default_factory=frozenset)
    """The further kinds that plugins read."""
    annotations: frozenset[str] = field(default_factory=frozenset)
    """The keys of the annotations that plugins read."""
    fleet_gates: Mapping[str, bool] = field(default_factory=dict)
    cluster_rules: Sequence["CustomRule"] = ()

    @property
    def fleet(self) -> FleetSettings:
        return FleetSettings(self.settings, self.fleet_gates, self.cluster_rules)

    def at(self, release: Release, warn: Warn) -> "Setup":
        """Return the setup for a release that became known only once the cluster was read."""
        features = features_of(self.gates, warn, release)
        if features == self.settings.features:
            return self
        profiles = self.build_profiles(features)
        return replace(self, settings=replace(self.settings, features=features, profiles=profiles))


def release_clue(world: World, versions: Versions) -> Clue | None:
    """Return what a world and its sources say of the release that schedules its pods."""
    nodes = world.all(Node)
    # The API server of a fleet's hub says nothing of the members' schedulers.
    return versions.best_clue(nodes) if nodes or not fleets_in(world) else None


def set_up(
    config: ConfigSource | Configuration | None,
    plugins: Iterable["Plugin"],
    feature_gates: Mapping[str, bool],
    seed: int | None,
    now: datetime | None,
    warn: Warn,
    with_fleets: bool = False,
    release: Release | None = None,
    is_live: bool = False,
) -> Setup:
    """Load the configuration and the plugins, and build the settings from them.

    The gates and plugins of fleet schedulers are accepted only if `with_fleets` is true. Without
    a `release` it is the default one, until `Setup.at` is told another. With `is_live`, an
    extender is asked again however often it has timed out.
    """
    if now is not None and not (isinstance(now, datetime) and now.tzinfo):
        raise InputError("now: the time needs a zone, as in 2026-01-31T12:00:00Z")
    configuration = read_configuration(config, warn)
    where, written = configuration.where, configuration.resolve(warn)
    gates = convert(dict(feature_gates), dict[str, bool], "feature_gates")
    fleet_gates = {name: gates.pop(name) for name in FLEET_GATES & gates.keys() if with_fleets}
    warn_of_unmodelled_gates(gates, warn)
    features = features_of(gates, warn, release) if release else features_of(gates, _ignore)
    given = _load(plugins)
    rules = _take_cluster_rules(given) if with_fleets and given else []
    listed = written.enabled_plugins()
    unknown = sorted(listed - given.keys() - DEFAULT_PLUGINS.keys() - OPTIONAL_PLUGINS.keys())
    installed = {name: found for name in unknown if (found := find_entry_point(name))}
    entries, kinds, annotations = _register(given | installed)
    # A plugin that the configuration lists runs where it says. Any other runs everywhere.
    everywhere = [name for name in given if name not in listed]
    profiles = Profiles(written, where, features, entries, everywhere, warn).build()
    extenders = _connect(written, where, warn, is_live) if written.extenders else ()
    backoff = written.pod_initial_backoff_seconds, written.pod_max_backoff_seconds
    settings = Settings(profiles, now or datetime.now(UTC), features, extenders, seed, backoff)
    kinds = kinds.union(*(rule.kinds for rule in rules))
    annotations = annotations.union(*(rule.annotations for rule in rules))

    def build_again(features: Features) -> list[Profile]:
        return Profiles(written, where, features, entries, everywhere, _ignore).build()

    return Setup(settings, gates, build_again, kinds, annotations, fleet_gates, rules)


def _ignore(warning: str) -> None:
    """For a step that is taken twice, and warns the other time."""


def _load(plugins: Iterable["Plugin"]) -> dict[str, object]:
    if isinstance(plugins, str | type):
        raise InputError("plugins: expected a list")
    classes: dict[str, object] = {}
    for plugin in dict.fromkeys(plugins):
        if isinstance(plugin, str):
            name, found = plugin.rpartition(":")[2], load_plugin(plugin)
        else:
            name, found = getattr(plugin, "__name__", type(plugin).__name__), plugin
        if classes.setdefault(name, found) is not found:
            raise InputError(f"plugin {name}: two plugins have that name")
    return classes


def _take_cluster_rules(classes: dict[str, object]) -> list["CustomRule"]:
    from kuberth.framework.fleet.custom import CustomRule
    from kuberth.framework.fleet.sdk import ClusterPlugin

    own = [n for n, each in classes.items() if ClusterPlugin in getattr(each, "__mro__", ())]
    return [CustomRule(name, classes.pop(name)) for name in own]


def _register(
    classes: Mapping[str, object],
) -> tuple[dict[str, Entry], frozenset[GroupKind], frozenset[str]]:
    if not classes:
        return {}, frozenset(), frozenset()
    from kuberth.pods.sdk.adapter import entry_for
    from kuberth.pods.sdk.interface import PodPlugin

    entries, kinds, annotations = {}, set[GroupKind](), set[str]()
    for name, plugin in classes.items():
        if not (isinstance(plugin, type) and issubclass(plugin, PodPlugin)):
            raise InputError(f"plugin {name}: expected a class that extends kuberth.PodPlugin")
        if name in DEFAULT_PLUGINS or name in OPTIONAL_PLUGINS:
            raise InputError(f"plugin {name}: a built-in plugin has that name")
        entries[name] = entry_for(name, plugin)
        kinds.update(map(GroupKind.parse, plugin.kinds))
        annotations.update(plugin.annotations)
    return entries, frozenset(kinds), frozenset(annotations)


def _connect(config: SchedulerConfig, where: str, warn: Warn, is_live: bool) -> Sequence[Extender]:
    from kuberth.extenders.protocol import HttpExtender

    extenders = []
    # kube-scheduler asks the ignorable ones last.
    for index, each in sorted(enumerate(config.extenders), key=lambda pair: pair[1].ignorable):
        try:
            extenders.append(HttpExtender(each, warn, is_live))
        except ValueError as error:
            raise InputError(f"{where}: extenders[{index}].{error}") from None
    return extenders
