"""The part of any answer that names the workloads whose pods are not modelled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.reports.page import Page
from kuberth.reports.text import counted


def unknown_lines(unknown: Sequence[UnknownWorkload]) -> list[str]:
    """Return the sentences that end an answer, or none if every workload is modelled."""
    if not unknown:
        return []
    alike = defaultdict[str, list[str]](list)
    for each in unknown:
        alike[each.reason].append(f"{each.kind} {each.namespace}/{each.name}")
    return [
        f"The answer is unknown, as it does not account for {counted(len(unknown), 'workload')}.",
        *(f"{', '.join(names)}: {reason}." for reason, names in alike.items()),
    ]


def with_unknown(page: Page, unknown: Sequence[UnknownWorkload]) -> Page:
    """Return the page with an answer that is not good if any workload is unknown."""
    answer = [*page.answer, *unknown_lines(unknown)]
    return replace(page, answer=answer, is_good=page.is_good and not unknown)
