"""`check`, for a terminal, a pull request's comment, a page, and as data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec.structs import asdict

from kuberth.planning.rollouts.answers import WORST_FIRST, Check, WorkloadCheck
from kuberth.reports.page import Lines, Page, Table, alternatives, table_lines
from kuberth.reports.text import counted, paragraphs, printable, table

# GitHub takes comments of at most 65,536 characters.
_MARKDOWN_ROWS, _MARKDOWN_CELL, _MARKDOWN_LENGTH = 50, 600, 18_000


def check_data(check: Check) -> dict[str, Any]:
    return asdict(check)


def check_text(check: Check, wide: bool) -> str:
    """List the workloads, the worst last, with the fixes under each stall."""
    rows: list[tuple[str, str, str]] = []
    for each in sorted(check.workloads, key=_badness, reverse=True):
        outcome = _progress(each) + (f": {each.reason}" if each.reason else "")
        rows.append((_key(each), each.kind, outcome))
        for number, fix in enumerate(each.fixes):
            rows.append(("", "", f"{'or' if number else 'to roll out'}: {fix}"))
    lines = table(["WORKLOAD", "KIND", "OUTCOME"], rows) if rows else []
    return paragraphs([lines, table_lines(_evictions(check), wide), [_verdict(check)]])


def check_page(check: Check) -> Page:
    return Page(
        "Check", [_verdict(check)], check.ok, [_workloads(check, alternatives), _evictions(check)]
    )


def check_markdown(check: Check, warnings: Sequence[str], release: str) -> str:
    """Return GitHub's and GitLab's Markdown. All that comes from the input is in code spans.

    `release` is the sentence that names the Kubernetes release.
    """
    blocks = [f"### {'✅' if check.ok else '❌'} {_verdict(check)}", release]
    notes = Table("Warnings", ["WARNING"], [[each] for each in warnings], "warning")
    for shown in (_workloads(check), _evictions(check), notes):
        if shown.rows:
            blocks.append("\n".join(_markdown_table(shown)))
    return "\n\n".join(blocks) + "\n"


def _verdict(check: Check) -> str:
    counts = Counter(each.outcome for each in check.workloads)
    if not counts:
        return "No workload is new or changed."
    stalls, unknown, evicted = counts["stalls"], counts["unknown"], len(check.evictions)
    parts = [f"{counts['ready']:,} of {counted(len(check.workloads), 'workload')} would roll out"]
    parts += [f"{stalls:,} would stall"] * bool(stalls)
    parts += [f"{unknown:,} cannot be judged"] * bool(unknown)
    parts += [f"{counted(evicted, 'other pod')} would be evicted"] * bool(evicted)
    return f"The change {'passes' if check.ok else 'fails'}: {', '.join(parts)}."


def _badness(workload: WorkloadCheck) -> int:
    return WORST_FIRST.index(workload.outcome)


def _key(workload: WorkloadCheck) -> str:
    return f"{workload.namespace}/{workload.name}".lstrip("/")


def _progress(workload: WorkloadCheck) -> str:
    share = f"{workload.updated:,} of {workload.desired:,}"
    return {"ready": f"ready, {share}", "stalls": f"stalls at {share}"}.get(
        workload.outcome, "unknown"
    )


def _workloads(check: Check, fixes: Callable[[Sequence[str]], Lines] = Lines) -> Table:
    rows = [
        (_key(each), each.kind, _progress(each), each.reason, fixes(each.fixes))
        for each in sorted(check.workloads, key=_badness)
    ]
    return Table("Workloads", ["WORKLOAD", "KIND", "OUTCOME", "REASON", "FIXES"], rows, "workload")


def _evictions(check: Check) -> Table:
    rows = [(e.pod, e.node, e.preemptor, e.moves_to or "nowhere") for e in check.evictions]
    return Table("Evictions", ["EVICTED", "FROM", "FOR", "MOVES TO"], rows, "eviction")


def _markdown_table(shown: Table) -> Iterator[str]:
    yield _markdown_row(title.capitalize() for title in shown.header)
    yield _markdown_row("---" for _ in shown.header)
    length = 0
    for number, row in enumerate(shown.rows):
        cells = (cell if isinstance(cell, Lines) else [str(cell)] for cell in row)
        line = _markdown_row("<br>or ".join(map(_code, cell)) for cell in cells)
        length += len(line)
        if number == _MARKDOWN_ROWS or length > _MARKDOWN_LENGTH:
            yield f"\nand {counted(len(shown.rows) - number, f'more {shown.noun}')}"
            return
        yield line


def _markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _code(text: str) -> str:
    """Return a code span, in which no markup, link, mention or issue number takes effect."""
    text = printable(text)
    text = text if len(text) <= _MARKDOWN_CELL else f"{text[:_MARKDOWN_CELL]}…"
    # Parsers disagree on whether a backslash before an escaped bar ends the cell, so none is left.
    text = re.sub(r"(\\?)\|", lambda bar: r"\ \|" if bar[1] else r"\|", text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or text.endswith("\\") else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""
