"""The part of `explain --pending` that is about bindings and Placements."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kuberth.framework.fleet.answers import FleetDecision
from kuberth.reports.fleet_map import by_kind
from kuberth.reports.page import Page, Table
from kuberth.reports.text import paragraphs, some


class FleetCauses:
    """The refused bindings and Placements, grouped by reason, the largest group first."""

    def __init__(self, decisions: Sequence[FleetDecision]) -> None:
        groups = defaultdict[str, list[str]](list)
        for each in (each for each in decisions if not each.placed):
            groups[each.why].append(each.subject)
        self.groups = sorted(groups.items(), key=lambda group: -len(group[1]))

    def text(self, wide: bool) -> str:
        causes = (
            [f"{by_kind(subjects)}: {why}", f"  Not placed: {some(subjects, wide, 2)}"]
            for why, subjects in self.groups
        )
        return paragraphs([*causes, [self._answer()]])

    def page(self, of_pods: Page | None) -> Page:
        rows = [(subject, why) for why, subjects in self.groups for subject in subjects]
        table = Table("Not placed on clusters", ["SUBJECT", "WHY"], rows, "row", leads=True)
        page = of_pods or Page("Pending", [], True, [])
        return replace(
            page,
            answer=[*page.answer, self._answer()],
            is_good=page.is_good and not rows,
            tables=[*page.tables, table],
        )

    def data(self) -> dict[str, Any]:
        return {"fleetCauses": [{"summary": why, "subjects": own} for why, own in self.groups]}

    def _answer(self) -> str:
        if stuck := [subject for _, subjects in self.groups for subject in subjects]:
            return f"{by_kind(stuck)} cannot be placed on clusters."
        return "No binding or Placement is refused."
