"""The part of any answer that names the workloads whose pods are not modelled."""

from collections.abc import Sequence
from dataclasses import replace

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.reports.page import Page
from kuberth.reports.text import counted


def unknown_lines(unknown: Sequence[UnknownWorkload]) -> list[str]:
    """Return the sentences that end an answer, or none if every workload is modelled."""
    if not unknown:
        return []
    return [
        f"The answer is unknown, as it does not account for {counted(len(unknown), 'workload')}.",
        *(f"{each.kind} {each.namespace}/{each.name}: {each.reason}." for each in unknown),
    ]


def with_unknown(page: Page, unknown: Sequence[UnknownWorkload]) -> Page:
    """Return the page with an answer that is not good if any workload is unknown."""
    answer = [*page.answer, *unknown_lines(unknown)]
    return replace(page, answer=answer, is_good=page.is_good and not unknown)
