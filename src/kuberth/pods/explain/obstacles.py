"""Groups the rejected nodes by all that stands in the pod's way on them."""

from typing import NamedTuple

import numpy as np

from kuberth.framework.answers import Obstacle, RejectedGroup
from kuberth.framework.columns import Rows
from kuberth.pods.framework.diagnosis import Diagnosis, Finding
from kuberth.pods.framework.status import Exclusion


class Group(NamedTuple):
    """Nodes that exactly the same rules reject."""

    rows: Rows
    findings: list[Finding]


class Obstacles:
    """The groups of a diagnosis, beginning with those that the fewest rules reject."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        self.diagnosis = diagnosis
        # The node affinity behind an exclusion rejects those nodes too.
        findings = [
            each
            for each in diagnosis.findings
            if each.rejection.where.any() and not isinstance(each.rejection, Exclusion)
        ]
        members: dict[bytes, list[int]] = {}
        if findings:
            table = np.array([finding.rejection.where for finding in findings]).T
            for row in np.flatnonzero(~diagnosis.feasible).tolist():
                members.setdefault(table[row].tobytes(), []).append(row)
        self.groups = [
            Group(np.array(rows), _distinct([f for f in findings if f.rejection.where[rows[0]]]))
            for rows in members.values()
        ]
        self.groups.sort(key=lambda group: (len(group.findings), -len(group.rows)))

    def described(self) -> tuple[RejectedGroup, ...]:
        names = self.diagnosis.views[-1].nodes.names
        return tuple(
            RejectedGroup(
                nodes=tuple(sorted(names[row] for row in rows)),
                obstacles=tuple(
                    Obstacle(plugin=plugin, reason=r.reason, detail=r.describe(view, rows))
                    for view, plugin, r in findings
                ),
            )
            for rows, findings in self.groups
        )


def _distinct(findings: list[Finding]) -> list[Finding]:
    """A rule may speak twice: with the nominated pods and without, or through two plugins."""
    first: dict[str, Finding] = {}
    for finding in findings:
        first.setdefault(finding.rejection.detail or finding.rejection.reason, finding)
    return list(first.values())
