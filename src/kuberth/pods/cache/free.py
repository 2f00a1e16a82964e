"""What the bound pods leave free on each node."""

from collections.abc import Mapping
from typing import Any

from kuberth.framework.columns import Column, Rows
from kuberth.pods.cache.nodes import NodeResources


class FreeResources(dict[str, Column]):
    """A column for each resource, made when first asked for. Overcommitted nodes go below zero.

    The columns are changed in place and never replaced, as compiled code holds their addresses.
    """

    def __init__(self, offered: NodeResources) -> None:
        self._offered = offered
        self._cells: dict[str, Any] = {}

    def __missing__(self, resource: str) -> Column:
        column = self[resource] = self._offered.allocatable(resource).copy()
        # A memoryview changes one row in half the time that NumPy takes.
        self._cells[resource] = column.data if column.dtype == float else column
        return column

    def take(self, amounts: Mapping[str, int], row: int, times: int) -> None:
        """Subtract the amounts from one node. Negative `times` gives them back."""
        cells = self._cells
        for resource, amount in amounts.items():
            if resource not in cells:
                self.__missing__(resource)
            cells[resource][row] -= times * amount

    def carried_to(self, offered: NodeResources, new_row: Rows) -> "FreeResources":
        """What the same pods leave free once the nodes change. A row of -1 is a node that left."""
        free, kept = FreeResources(offered), new_row >= 0
        for resource, left in self.items():
            held = (self._offered.allocatable(resource) - left)[kept]
            if held.any():
                free[resource][new_row[kept]] -= held.astype(free[resource].dtype)
        return free
