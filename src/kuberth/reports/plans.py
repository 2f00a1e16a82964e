"""What the reports of several plans share: money, margins and blockers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec.structs import asdict

from kuberth.planning.moving.answers import Blocker, Move
from kuberth.planning.safety import MOST_PODS, Safety
from kuberth.reports.page import Table
from kuberth.reports.text import counted, some


def money(amount: float, unit: str = "") -> str:
    """Write an amount without an exponent, and with any unit."""
    whole, mark, rest = np.format_float_positional(amount, 6, trim="-").partition(".")
    return f"{int(whole):,}{mark}{rest} {unit}".strip()


def safety_data(safety: Safety | None) -> dict[str, Any] | None:
    return None if safety is None else {"holds": safety.holds, **asdict(safety)}


def safety_lines(safety: Safety | None) -> Iterator[str]:
    """Say what the plan withstands and what it gives up, and name any margin that it misses."""
    if safety is None or not (safety.survive or safety.after.tried):
        yield (
            f"With over {MOST_PODS:,} pods, no failure is tried after the plan: see --survive."
            if safety is None or safety.free
            else "No node is left."
        )
    else:
        yield from _losses(safety)
    if safety is not None and safety.headroom:
        free = " and ".join(f"{int(10 * n) / 10:g}% of the {r}" for r, n in safety.free.items())
        if safety.has_headroom:
            yield f"It leaves {free} free."
        else:
            yield f"It misses --headroom {safety.headroom:g}: it leaves {free or 'nothing'} free."


def _losses(safety: Safety) -> Iterator[str]:
    noun, after, before = (safety.survive or "node").rpartition("/")[2], safety.after, safety.before
    if not after.tried:
        yield f"It misses --survive {safety.survive}: no node that is left has that label."
        return
    if not after.harmful:
        yield f"After this, any one {noun} of {after.tried:,} can be lost, and no pod is stranded."
    else:
        which = f"any of {counted(after.harmful, noun)}" if after.harmful > 1 else f"1 {noun}"
        earlier = "" if before is None else f" Today that is true of {before.harmful or 'none'}."
        hint = "" if safety.survive else " See --survive."
        yield f"After this, losing {which} strands pods.{earlier}{hint}"
    if after.harmful and safety.survive:
        earlier = "" if before is None else f" ({before.stranded:,} before)"
        yield (
            f"It misses --survive {safety.survive}: the search found no node that saves "
            f"{counted(after.stranded, 'pod')}{earlier}, such as {after.example}"
        )
    if after.unlabelled:
        yield f"The loss of {counted(after.unlabelled, 'node')} without that label is not tried."


def blockers_table(blockers: Sequence[Blocker], wide: bool) -> Table:
    """One row for each cause and workload, or if `wide` for each pod. Root causes come first."""
    groups: defaultdict[tuple[str, str, str], list[Blocker]] = defaultdict(list)
    for each in blockers:
        # The scheduler's counts of nodes differ from pod to pod, though the trouble is the same.
        reason = "" if each.cause == "NoRoom" else each.reason
        groups[each.cause, each.workload or each.pod, reason].append(each)
    ordered = sorted(groups.values(), key=lambda group: (_follows(group[0]), -len(group)))
    rows = [
        (
            f"{group[0].workload} ({len(group):,} pods)" if group[1:] else group[0].pod,
            some(sorted({each.node for each in group}), False, 1),
            group[0].reason,
        )
        for group in ([[each] for group in ordered for each in group] if wide else ordered)
    ]
    return Table("Blockers", ["BLOCKER", "NODE", "REASON"], rows, "blocker", leads=True)


def pod_notes(moves: Sequence[Move], blockers: Sequence[Blocker] = ()) -> dict[str, str]:
    """Return what a map says of each pod that moves or blocks."""
    waves = {move.pod: f"wave {move.wave}" for move in moves}
    return waves | {each.pod: f"blocks: {each.reason}" for each in blockers}


def _follows(blocker: Blocker) -> bool:
    """Whether the pod waits only because other pods do not come back."""
    return blocker.cause == "DisruptionBudget" and " is spent on " in blocker.reason
