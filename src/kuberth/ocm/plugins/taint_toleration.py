"""A taint keeps a cluster out, unless a toleration covers it and has not run out."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, Mask, Rows
from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.ocm.attempt import FilterResult, PlacementAttempt, PlacementError
from kuberth.ocm.hub import Hub
from kuberth.ocm.placement import PlacementToleration

NAME = "TaintToleration"
_YEAR_ONE = -62_135_596_800.0
"""The time that Go gives to a taint without `timeAdded`."""


class _Taints(NamedTuple):
    """Every taint that can keep a cluster out, as columns."""

    kinds: list[tuple[str, str, str]]
    """Each distinct key, value and effect."""
    by_key: dict[str, list[int]]
    kind: Rows
    row: Rows
    added: Column
    if_new: Mask


def tolerated(attempt: PlacementAttempt, among: Mask) -> FilterResult:
    """Pass the clusters whose taints are all tolerated now, and note when a toleration ends."""
    hub, tolerations = attempt.hub, attempt.placement.spec.tolerations
    _check(tolerations)
    attempt.reads.add("taints")
    taints = hub.shared("taints", "taints", lambda: _taints(hub))
    if not taints.kinds:
        return FilterResult(among)
    seconds = hub.shared(tolerations, "taints", lambda: _seconds(taints, tolerations))
    ends = taints.added + seconds[taints.kind]
    blocks = attempt.now >= ends
    if attempt.key in hub.decision_counts:
        blocks &= ~(taints.if_new & attempt.held.take(taints.row))
    passing = among.copy()
    passing[taints.row[blocks]] = False
    attempt.expires(ends[passing[taints.row] & (attempt.now < ends)])

    def rejections() -> Iterator[ClusterRejection]:
        for kind in np.unique(taints.kind[blocks]).tolist():
            where = np.zeros_like(among)
            where[taints.row[blocks & (taints.kind == kind)]] = True
            key, value, effect = taints.kinds[kind]
            taint = f"{key}{'=' * bool(value)}{value}:{effect}"
            ended = ", whose toleration has run out" * math.isfinite(seconds[kind])
            yield ClusterRejection(where, "cluster has an untolerated taint", f"has {taint}{ended}")

    return FilterResult(passing, rejections)


def _check(tolerations: tuple[PlacementToleration, ...]) -> None:
    for each in tolerations:
        if not each.key and each.operator != "Exists":
            raise PlacementError(NAME, "If the key is empty, operator must be Exists.")
        if each.value and each.operator == "Exists":
            raise PlacementError(NAME, "If the operator is Exists, the value should be empty.")


def _taints(hub: Hub) -> _Taints:
    found = [
        (row, taint)
        for row, cluster in enumerate(hub.clusters)
        for taint in cluster.spec.taints
        if taint.effect != "PreferNoSelect"
    ]
    kinds: dict[tuple[str, str, str], int] = {}
    kind = [kinds.setdefault((t.key, t.value, t.effect), len(kinds)) for _, t in found]
    by_key = defaultdict(list)
    for (key, _, _), number in kinds.items():
        by_key[key].append(number)
    return _Taints(
        list(kinds),
        dict(by_key),
        np.array(kind, np.intp),
        np.array([row for row, _ in found], np.intp),
        np.array([t.time_added.timestamp() if t.time_added else _YEAR_ONE for _, t in found]),
        np.array([taint.effect == "NoSelectIfNew" for _, taint in found], bool),
    )


def _seconds(taints: _Taints, tolerations: tuple[PlacementToleration, ...]) -> Column:
    """For how long each kind of taint is tolerated."""
    seconds = np.full(len(taints.kinds), -math.inf)
    for each in tolerations:
        for kind in taints.by_key.get(each.key, ()) if each.key else range(len(seconds)):
            _, value, effect = taints.kinds[kind]
            is_equal = each.operator in ("", "Equal") and each.value == value
            if each.effect in ("", effect) and (is_equal or each.operator == "Exists"):
                seconds[kind] = max(seconds[kind], _duration(each.toleration_seconds))
    return seconds


def _duration(seconds: int | None) -> float:
    """Upstream counts nanoseconds in an int64, which wraps round after 292 years."""
    return math.inf if seconds is None else ((seconds * 10**9 + 2**63) % 2**64 - 2**63) / 1e9
