"""Numbers the nodes, so that a rule can judge all of them with one array operation."""

from collections.abc import Iterable

import numpy as np

from kuberth.framework.columns import Mask, frozen

BLOCK = 8
"""Compiled code handles this many rows at a time."""


class NodeRows:
    """Which node has which row. Among equally good nodes, the one in the first row wins."""

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.row = {name: row for row, name in enumerate(names)}
        self.all: Mask = frozen(np.ones(len(names), bool))
        self.none: Mask = frozen(~self.all)

    def __len__(self) -> int:
        return len(self.names)

    def mask(self, rows: Iterable[int]) -> Mask:
        mask = self.none.copy()
        mask[list(rows)] = True
        return mask

    def named(self, names: Iterable[str]) -> Mask:
        """The nodes with these names. A name that no node has is ignored."""
        return self.mask(self.row[name] for name in names if name in self.row)
