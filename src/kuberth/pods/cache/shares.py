"""A pod's request for part of a GPU, read from its annotations as the KAI scheduler reads it."""

import math
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from kuberth.framework.columns import Column, LabelColumn
from kuberth.objects.selectors import integer

FRACTION = "gpu-fraction"
"""The annotation that asks for part of a GPU, and the resource that holds it, out of WHOLE."""
MEMORY = "gpu-memory"
DEVICES = "gpu-fraction-num-devices"
SHARE_ANNOTATIONS = frozenset([FRACTION, MEMORY, DEVICES])
CARD_LABEL = "nvidia.com/gpu.memory"
"""The node label that gives the memory of each of its GPUs."""
WHOLE = 1_000_000

_DECIMAL = re.compile(r"([0-9]{1,9}\.?[0-9]{0,20}|\.[0-9]{1,20})([eE][-+]?[0-9]{1,2})?")
_POSITIVE = re.compile(r"0{0,9}[1-9][0-9]{0,8}")
_MEBI = 2**20
# Multiples of this add up exactly, and what rounding to it loses never comes to one MiB.
_GRAIN = 2.0**-20


class ShareError(ValueError):
    """An annotation that KAI would refuse."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"the annotation {key}: {problem}")
        self.path, self.problem = f"metadata.annotations[{key}]", problem


class GpuShare(NamedTuple):
    """A fraction, or an amount of memory, on each of some GPUs of one node."""

    fraction: int = 0
    """Out of WHOLE."""
    memory: int = 0
    """In MiB."""
    devices: int = 1

    def part(self, card: int) -> float:
        """How much of a GPU with `card` MiB it takes, out of WHOLE. A card of 0 is unknown."""
        if not self.memory:
            return self.fraction
        return self.memory * WHOLE * _MEBI // card * _GRAIN if card else math.inf

    def parts(self, cards: LabelColumn) -> Column | int:
        """`part` on each node, given the column of CARD_LABEL."""
        if not self.memory:
            return self.fraction
        parts: Column = np.array([self.part(card_memory(each)) for each in (*cards.values, "")])
        return parts[cards.codes]

    def total(self, card: int) -> int:
        """What it takes of all its GPUs together, out of WHOLE, on cards of this size."""
        return max(int(min(self.part(card), WHOLE)), 1) * self.devices

    def __str__(self) -> str:
        return f"{self.memory} MiB" if self.memory else f"{self.fraction / WHOLE:g} of it"


def card_memory(label: str) -> int:
    """The MiB that pods may share on a GPU, by the value of CARD_LABEL, or 0 if it gives none."""
    amount = max(integer(label) or 0, 0)
    if amount >= _MEBI:  # Some releases of NVIDIA's feature discovery wrote bytes.
        amount //= _MEBI
    return amount - amount % 100


def largest_card(cards: LabelColumn) -> int:
    """The most MiB that any node's GPUs have, given the column of CARD_LABEL."""
    return max(map(card_memory, cards.values), default=0)


def read_share(notes: Mapping[str, str], asks_whole: bool) -> GpuShare:
    """Read annotations that have one of SHARE_ANNOTATIONS. It raises ShareError."""
    if FRACTION not in notes and MEMORY not in notes:
        raise ShareError(DEVICES, f"needs {FRACTION} or {MEMORY} too")
    if FRACTION in notes and MEMORY in notes:
        raise ShareError(MEMORY, f"cannot be combined with {FRACTION}")
    devices = _positive(notes, DEVICES, "GPUs") if DEVICES in notes else 1
    if MEMORY in notes:
        key, share = MEMORY, GpuShare(0, _positive(notes, MEMORY, "MiB"), devices)
    else:
        written = notes[FRACTION]
        fraction = Decimal(written) if _DECIMAL.fullmatch(written) else 0
        if not 0 < fraction <= 1:
            raise ShareError(FRACTION, f"expected a number above 0 and at most 1, got {written!r}")
        key, share = FRACTION, GpuShare(math.ceil(fraction * WHOLE), 0, devices)
    if asks_whole:
        raise ShareError(key, "cannot be combined with a request for nvidia.com/gpu")
    return share


def _positive(notes: Mapping[str, str], key: str, unit: str) -> int:
    if not _POSITIVE.fullmatch(notes[key]):
        got = repr(notes[key][:100])
        raise ShareError(key, f"expected a whole number of {unit} from 1 to 999999999, got {got}")
    return int(notes[key])
