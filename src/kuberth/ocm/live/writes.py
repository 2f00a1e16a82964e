"""What to write for a placement's result, in an order that is safe to stop anywhere."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple

from kuberth.objects.meta import Labels
from kuberth.ocm.groups import DecisionGroup, decision_name
from kuberth.ocm.kinds import (
    GROUP,
    GROUP_INDEX_LABEL,
    GROUP_NAME_LABEL,
    PLACEMENT_LABEL,
    ClusterDecision,
    PlacementDecision,
)
from kuberth.ocm.placement import Placement
from kuberth.ocm.scheduler import DesiredStatus

_LABELS = PLACEMENT_LABEL, GROUP_NAME_LABEL, GROUP_INDEX_LABEL


class DecisionPage(NamedTuple):
    """The labels and clusters of one PlacementDecision, which is one page of a selection."""

    labels: Labels
    choices: tuple[ClusterDecision, ...]

    @staticmethod
    def of(decision: PlacementDecision) -> "DecisionPage":
        labels = decision.metadata.labels
        return DecisionPage(
            {k: labels[k] for k in _LABELS if k in labels}, decision.status.decisions
        )

    def status(self) -> dict[str, Any]:
        """Return the PlacementDecision's `status` as it is written to the API."""
        return {
            "decisions": [
                {"clusterName": name, "reason": reason} | ({"score": score} if score else {})
                for name, reason, score in (
                    (c.cluster_name, c.reason, c.score) for c in self.choices
                )
            ]
        }


Step = tuple[str, DecisionPage | None]
"""A decision's name and its new content. None deletes it."""


def pages_of(
    placement: str, groups: list[DecisionGroup], scores: dict[str, int]
) -> dict[str, DecisionPage]:
    """Return what each of a placement's PlacementDecisions should hold, by its name."""
    return {
        name: DecisionPage(
            dict(zip(_LABELS, (placement, group.name, str(group.number)), strict=True)),
            tuple(ClusterDecision(cluster, "", scores.get(cluster, 0)) for cluster in clusters),
        )
        for group in groups
        for name, clusters in group.decisions.items()
    }


def steps(
    placement: str, published: Collection[PlacementDecision], wanted: dict[str, DecisionPage]
) -> Iterator[Step]:
    """Yield the writes that turn the `published` decisions into the `wanted` ones.

    A cluster that stays selected is in some decision after every step: one lets go of it only once
    another has it. Where decisions wait for each other in a ring, a spare one holds some clusters
    meanwhile. That is surplus like any other, so whoever carries on after a crash deletes it.
    """
    pages = {
        each.name: DecisionPage.of(each)
        for each in published
        if each.name in wanted or not each.metadata.deletion_timestamp
    }
    pending = {name: None for name in wanted | pages if pages.get(name) != wanted.get(name)}
    if not pending:
        return
    staying = {cluster for page in wanted.values() for cluster in _clusters(page)}
    holders: dict[str, set[str]] = defaultdict(set)
    for name, page in pages.items():
        for cluster in _clusters(page):
            holders[cluster].add(name)
    taken = {*wanted, *(each.name for each in published)}
    spares = (name for n in count(1) if (name := decision_name(placement, n)) not in taken)

    def stranded(name: str) -> set[str]:
        leaving = _clusters(pages.get(name)) - _clusters(wanted.get(name))
        return {cluster for cluster in leaving & staying if len(holders[cluster]) == 1}

    def write(name: str, page: DecisionPage | None) -> Step:
        for cluster in _clusters(pages.pop(name, None)):
            holders[cluster].remove(name)
        if page:
            pages[name] = page
            due.extend(sorted({other for each in _clusters(page) for other in holders[each]}))
            for cluster in _clusters(page):
                holders[cluster].add(name)
        return name, page

    due = deque(pending)
    while pending:
        if not due:
            stuck, spare = next(iter(pending)), next(spares)
            labels, choices = pages[stuck]
            held = stranded(stuck)
            yield write(
                spare, DecisionPage(labels, tuple(c for c in choices if c.cluster_name in held))
            )
            pending[spare] = None
        elif (name := due.popleft()) in pending and not stranded(name):
            del pending[name]
            yield write(name, wanted.get(name))


def new_decision(placement: Placement, name: str, page: DecisionPage) -> dict[str, Any]:
    """Return the manifest that creates a PlacementDecision. Its status is a second write."""
    version = f"{GROUP}/v1beta1"
    owner = {"apiVersion": version, "kind": "Placement", "name": placement.name}
    flags = {"uid": placement.metadata.uid, "controller": True, "blockOwnerDeletion": True}
    metadata = {"name": name, "namespace": placement.namespace, "labels": page.labels}
    return {
        "apiVersion": version,
        "kind": "PlacementDecision",
        "metadata": metadata | ({"ownerReferences": [owner | flags]} if flags["uid"] else {}),
    }


def status_changes(placement: Placement, wanted: DesiredStatus, now: datetime) -> dict[str, Any]:
    """Return a merge patch for the placement's status, which is empty if that is right already."""
    status = placement.status
    stamp = now.astimezone(UTC).isoformat()[:19] + "Z"
    conditions = {each.get("type"): each for each in status.conditions}
    for each in wanted.conditions:
        old, fields = conditions.get(each.type, {}), each.fields()
        since = old.get("lastTransitionTime") if old.get("status") == fields["status"] else None
        conditions[each.type] = {"type": each.type, **fields, "lastTransitionTime": since or stamp}
    groups = [
        {
            "decisionGroupIndex": group.number,
            "decisionGroupName": group.name,
            "decisions": list(group.decisions),
            "clusterCount": sum(map(len, group.decisions.values())),
        }
        for group in wanted.groups
    ]
    before = status.number_of_selected_clusters, status.decision_groups, status.conditions
    after = wanted.selected, groups, list(conditions.values())
    if before == after and not wanted.is_rescored:
        return {}
    keys = "numberOfSelectedClusters", "decisionGroups", "conditions"
    changes: dict[str, Any] = dict(zip(keys, after, strict=True))
    return changes | ({"lastScoreUpdateTime": stamp} if wanted.is_rescored else {})


def _clusters(page: DecisionPage | None) -> set[str]:
    return {choice.cluster_name for choice in page.choices} if page else set()
