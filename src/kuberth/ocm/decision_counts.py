"""Which clusters each placement holds, and how many decisions hold each cluster."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kuberth.framework.columns import Mask
from kuberth.ocm.kinds import Key

Ids = NDArray[np.int32]


def padded(array: NDArray[Any], size: int, fill: int = 0) -> NDArray[Any]:
    """Return the array if it has `size` elements, or else a copy grown to at least that many."""
    if len(array) >= size:
        return array
    return np.concatenate(
        [array, np.full(max(size - len(array), len(array) // 4), fill, array.dtype)]
    )


class DecisionCounts:
    """The clusters in each placement's decisions, for the Balance and Steady prioritizers.

    Rows shift as clusters come and go, so each name gets a lasting id. A cluster that is gone still
    counts while a decision names it. `len` is the number of ids, and `key in counts` says whether a
    placement holds any cluster.
    """

    def __init__(self) -> None:
        self._ids: dict[str, int] = {}
        self._held: dict[Key, Ids] = {}
        self._counts = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self._ids)

    def __contains__(self, key: Key) -> bool:
        return key in self._held

    def ids(self, names: Iterable[str]) -> Ids:
        """Return the id of each name, giving new names the next free ones."""
        known = self._ids
        ids = np.array([known.setdefault(name, len(known)) for name in names], np.int32)
        self._counts = padded(self._counts, len(known))
        return ids

    def hold(self, key: Key, ids: Ids) -> None:
        """Replace the clusters that a placement holds. An id that comes twice counts twice."""
        if key in self._held:
            np.subtract.at(self._counts, self._held.pop(key), 1)
        if len(ids):
            self._held[key] = ids
            np.add.at(self._counts, ids, 1)

    def holds(self, key: Key, ids: Ids) -> Mask:
        """Return which of these ids the placement holds."""
        if key not in self._held:
            return np.zeros(len(ids), bool)
        is_held = np.zeros(len(self._counts), bool)
        is_held[self._held[key]] = True
        return is_held.take(ids)

    def others(self, key: Key) -> NDArray[np.int64]:
        """Return, by id, how many decisions of other placements hold each cluster."""
        if key not in self._held:
            return self._counts
        return self._counts - np.bincount(self._held[key], minlength=len(self._counts))
