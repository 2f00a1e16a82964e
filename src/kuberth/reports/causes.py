"""Root causes, for `schedule` and `explain --pending`."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec

from kuberth.framework.answers import Decision, RootCause
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.reports.explanation import message_lines, suggestion_line
from kuberth.reports.page import Lines, Page, Table, alternatives
from kuberth.reports.text import counted, left_out, paragraphs, some

CAUSES_SHOWN = 10
_WORKLOADS_SHOWN = 3
_SUGGESTIONS_SHOWN = 2


def headline(cause: RootCause) -> str:
    """Return a line such as "40 pods of 20 workloads: 75 nodes still have the taint ..."."""
    pods, first = counted(len(cause.pods), "pod"), next(iter(cause.workloads))
    if len(cause.workloads) > 1:
        return f"{pods} of {counted(len(cause.workloads), 'workload')}: {cause.summary}"
    return f"{pods}{'' if first.startswith('Pod/') else f' of {first}'}: {cause.summary}"


def cause_paragraphs(
    causes: Sequence[RootCause], messages: Mapping[str, str], wide: bool
) -> Iterator[list[str]]:
    """Yield a paragraph for each of the largest causes. `messages` has each pod's refusal."""
    shown = causes if wide else causes[:CAUSES_SHOWN]
    for cause in shown:
        lines = [headline(cause), f"  Not placed: {some(cause.pods, wide, 2)}"]
        if cause.nodes:
            lines.append(f"  Nodes: {some(cause.nodes, wide)}")
        if (message := messages[cause.pods[0]]) != cause.summary:
            lines += message_lines(message)[: None if wide else 1]
        lines += [f"  {cause.cure}"] if cause.cure else []
        for workload in list(cause.advice)[: None if wide else _WORKLOADS_SHOWN]:
            name = "it" if len(cause.workloads) == 1 else workload
            lines += [f"  To fit {name}: {each}" for each in _edits(cause, workload, wide)]
        lines += [f"  {each}" for each in _obstacles(cause, next(iter(cause.workloads)), wide)]
        yield lines
    if rest := causes[len(shown) :]:
        yield [left_out(len(rest), "cause")]


def _edits(cause: RootCause, workload: str, wide: bool) -> list[str]:
    return [suggestion_line(each, wide) for each in cause.advice[workload][:_SUGGESTIONS_SHOWN]]


def _obstacles(cause: RootCause, workload: str, wide: bool) -> list[str]:
    if (group := cause.closest.get(workload)) is None:
        return []
    details = (each.detail for each in group.obstacles if each.detail != each.reason)
    return [f"On {some(group.nodes, wide, 1)}: {detail}" for detail in details]


def cause_tables(causes: Sequence[RootCause], messages: Mapping[str, str]) -> list[Table]:
    """Return the tables of causes, of workloads with their advice, and of pods."""
    by_cause = [
        (each.summary, len(each.pods), len(each.workloads), some(each.nodes, False))
        for each in causes
    ]
    by_workload = [
        (workload, pods, cause.summary, _advice(cause, workload))
        for cause in causes
        for workload, pods in cause.workloads.items()
    ]
    by_pod = [
        (pod, Lines(map(str.strip, message_lines(messages[pod]))))
        for cause in causes
        for pod in cause.pods
    ]
    return [
        Table(
            "Root causes", ["CAUSE", "PODS", "WORKLOADS", "NODES"], by_cause, "cause", leads=True
        ),
        Table(
            "What would help",
            ["WORKLOAD", "PODS", "CAUSE", "ADVICE"],
            by_workload,
            "workload",
            leads=True,
        ),
        Table("Not placed", ["POD", "WHY"], by_pod, "pod"),
    ]


def _advice(cause: RootCause, workload: str) -> Lines:
    if cause.cure:
        return Lines([cause.cure])
    if workload not in cause.advice:
        return Lines([f"Only the largest workloads get advice. Run: kuberth explain {workload}"])
    none = ["No small edit to its pods makes them fit.", *_obstacles(cause, workload, False)]
    return alternatives(_edits(cause, workload, False)) or Lines(none)


class PendingReport:
    """The answer of `explain --pending`."""

    def __init__(
        self, causes: Sequence[RootCause], decisions: Sequence[Decision], world: World
    ) -> None:
        self._causes = causes
        self._messages = messages_of(decisions)
        self._fitting = [each for each in decisions if each.node]
        pods = (world.get(Pod, each.name, each.namespace) for each in self._fitting)
        self._stored = sum(1 for pod in pods if pod and not pod.is_new)

    def text(self, wide: bool) -> str:
        return paragraphs([*cause_paragraphs(self._causes, self._messages, wide), self._answer()])

    def page(self) -> Page:
        rows = [(f"{each.namespace}/{each.name}", each.node) for each in self._fitting]
        fitting = Table("Pods that fit now", ["POD", "NODE"], rows, "pod")
        tables = [*cause_tables(self._causes, self._messages), fitting]
        verdict, *rest = self._answer()
        answer = [verdict, *map(headline, self._causes[:3]), *rest]
        return Page("Pending pods", answer, not self._causes, tables)

    def data(self) -> dict[str, Any]:
        fitting = [f"{each.namespace}/{each.name}" for each in self._fitting]
        return {"causes": msgspec.to_builtins(self._causes), "fitting": fitting}

    def _answer(self) -> list[str]:
        stuck, fitting = len(self._messages), len(self._fitting)
        if not (stuck or fitting):
            return ["No pod is waiting for a node."]
        causes = counted(len(self._causes), "root cause")
        lines = [f"{counted(stuck, 'pod')} cannot be placed, for {causes}."] if stuck else []
        if fitting:
            lines.append(f"{counted(fitting, 'waiting pod')} would be placed now.")
        if self._stored:
            lines.append(
                f"The cluster has left {self._stored:,} of those Pending. "
                "If that lasts, check that their scheduler runs."
            )
        if stuck:
            lines += explain_hint(self._causes)
        return lines


def explain_hint(causes: Sequence[RootCause]) -> list[str]:
    subject = shlex.quote(f"Pod/{causes[0].pods[0]}")
    command = f"  kuberth explain --after-schedule {subject}"
    return ["To see every obstacle, run this on the same input:", command]


def messages_of(decisions: Sequence[Decision]) -> dict[str, str]:
    """Return the scheduler's message for each pod that has no node, by `namespace/name`."""
    return {f"{d.namespace}/{d.name}": d.message or "" for d in decisions if not d.node}
