"""Which clusters a question is about."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from kuberth.framework.fleet.scheduler import ClusterLoad
from kuberth.objects.errors import InputError, Warn
from kuberth.objects.selectors import Selector
from kuberth.planning.fleets.table import FLEETS

BY_CLUSTER = "cluster"
_FIELDS = "region", "provider", "zone"
_KINDS = {
    word: kind
    for kind in (fleet.cluster_kind.kind for fleet in FLEETS)
    for word in (kind.lower(), f"{kind.lower()}s")
}

ClustersByKind = Mapping[str, Sequence[ClusterLoad]]
"""The clusters of each fleet, by their kind: Cluster or ManagedCluster."""

Lost = Mapping[str, Collection[str]]
"""The names of clusters, by their kind."""


def kind_in(name: str) -> str | None:
    """Return the cluster kind that a name such as `clusters/eu-1` starts with, or None."""
    written, slash, _ = name.partition("/")
    return _KINDS.get(written.lower().partition(".")[0]) if slash else None


def chosen_clusters(
    clusters: ClustersByKind, names: Collection[str], selector: Selector | None
) -> Lost:
    """Find the clusters to drain, by either names or a selector. Raises InputError.

    A name without a kind stands for the cluster of that name in every fleet.
    """
    if bool(names) == bool(selector):
        both = ", not both" * bool(names)
        raise InputError(f"name the clusters to drain, or give a selector{both}")
    if not all(isinstance(name, str) for name in names):
        raise InputError("clusters: expected names; pass several as drain_fleet(world, *names)")
    every = [(kind, cluster) for kind in clusters for cluster in clusters[kind]]
    chosen = [(k, each.name) for k, each in every if selector and selector.matches(each.labels)]
    if selector and not chosen:
        raise InputError(f"no cluster has the labels {selector}")
    known = [(kind, cluster.name) for kind, cluster in every]
    for written in names:
        kind = kind_in(written)
        name = written.partition("/")[2] if kind else written
        if not (found := [(k, n) for k, n in known if n == name and kind in (k, None)]):
            raise InputError(
                f"the input has no {kind or 'cluster'} named {name}{_hint(name, known)}"
            )
        chosen += found
    return _by_kind(chosen)


def _hint(name: str, known: Sequence[tuple[str, str]]) -> str:
    from difflib import get_close_matches

    kinds = {each: kind for kind, each in known}
    if close := get_close_matches(name.rpartition("/")[2], kinds, 1, 0.7):
        return f"; did you mean {kinds[close[0]]}/{close[0]}?"
    return f"; it has: {', '.join(list(kinds)[:10])}{', ...' * (len(kinds) > 10)}"


def cluster_domains(clusters: ClustersByKind, by: str, warn: Warn) -> dict[str, Lost]:
    """Group the clusters that fail together, `by` cluster, region, provider, zone or a label.

    Clusters that lack the value are left out with a warning. Raises InputError if all do.
    """
    domains = defaultdict[str | None, list[tuple[str, str]]](list)
    for kind in clusters:
        for each in clusters[kind]:
            values = each.topology if by in _FIELDS else {}
            value = each.name if by == BY_CLUSTER else values.get(by, each.labels.get(by))
            domains[value].append((kind, each.name))
    outside, what = domains.pop(None, ()), f"a {by}" if by in _FIELDS else f"the label {by}"
    if not domains:
        raise InputError(f"no cluster has {what}")
    if outside:
        warn(f"{len(outside)} cluster(s) lack {what}, so their loss is not tried")
    return {name or "": _by_kind(members) for name, members in domains.items()}


def _by_kind(clusters: Sequence[tuple[str, str]]) -> Lost:
    lost = defaultdict[str, set[str]](set)
    for kind, name in clusters:
        lost[kind].add(name)
    return dict(lost)


def names_of(lost: Lost) -> tuple[str, ...]:
    """Return the sorted names of the lost clusters, of whatever kind."""
    return tuple(sorted(set().union(*lost.values())))
