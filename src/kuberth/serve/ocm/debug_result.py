"""Writes an evaluation in the JSON of upstream's debug server."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from kuberth.framework.columns import Rows
from kuberth.ocm.evaluation import Evaluation, Scored
from kuberth.ocm.placement import Placement, PrioritizerConfig

_NO_STATUS = {"numberOfSelectedClusters": 0, "decisionGroups": None, "conditions": None}
_ALWAYS_WRITTEN = ("clustersPerDecisionGroup", "resourceName", "scoreName")


def debug_result(evaluation: Evaluation) -> dict[str, Any]:
    """Return the placement, the clusters left after each filter, and the scores."""

    def named(rows: Rows) -> list[str]:
        return [evaluation.names[row] for row in rows.tolist()]

    def scores(scored: Scored) -> dict[str, int]:
        values, given = scored.scores
        where = slice(None) if given is None else given
        return dict(zip(named(evaluation.feasible[where]), values[where].tolist(), strict=True))

    stages, ranking = list(evaluation.filters)[1:], evaluation.ranking
    passed = [named(np.flatnonzero(evaluation.filters[stage].passing)) for stage in stages]
    ranked = named(evaluation.feasible.take(ranking))
    if ranked:
        passed[-1] = ranked
    result = {
        "placement": _placement(evaluation.attempt.placement),
        "filteredPipelineResults": [
            {"name": ",".join(stages[:count]), "filteredClusters": clusters}
            for count, clusters in enumerate(passed, 1)
        ],
        "prioritizeResults": [
            {"name": each.name, "weight": each.weight, "scores": scores(each)}
            for each in evaluation.scored
        ],
        "aggregatedScores": [
            {"clusterName": name, "score": total}
            for name, total in zip(ranked, evaluation.totals.take(ranking).tolist(), strict=True)
        ],
    }
    return {key: value for key, value in result.items() if value}


def _placement(placement: Placement) -> dict[str, Any]:
    meta = placement.metadata
    metadata = {key: getattr(meta, key) for key in ("name", "namespace", "labels", "annotations")}
    head = {"kind": placement.kind, "apiVersion": placement.api_version}
    return {key: value for key, value in head.items() if value} | {
        "metadata": {key: value for key, value in metadata.items() if value},
        "spec": _as_go_writes(placement.spec),
        "status": _NO_STATUS,
    }


def _as_go_writes(value: Any) -> Any:
    """Serialize as Go does, which leaves out an empty value, but never an empty struct."""
    if isinstance(value, tuple):
        return [_as_go_writes(each) for each in value]
    if not isinstance(value, Struct):
        return value
    return {
        field.encode_name: _as_go_writes(item)
        for field in msgspec.structs.fields(value)
        if (item := getattr(value, field.name))
        or field.encode_name in _ALWAYS_WRITTEN
        or (item == 0 and not isinstance(value, PrioritizerConfig))
    }
