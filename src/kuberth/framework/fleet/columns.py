"""Member clusters as columns, and the selectors that pick among them."""

import re
from collections.abc import Iterable
from typing import Any, Generic, NamedTuple

import numpy as np

from kuberth.framework.columns import LabelTable, Mask, frozen
from kuberth.objects.meta import Fields, Labels
from kuberth.objects.selectors import NodeRequirement
from kuberth.objects.world import View

_WORD = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_PART = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_KEY = re.compile(rf"((?=[^/]{{1,253}}/){_PART}(\.{_PART})*/)?{_WORD}", re.A)
_VALUE = re.compile(f"({_WORD})?", re.A)
_OPERATORS = ("In", "NotIn", "Exists", "DoesNotExist")


class ClusterRejection(NamedTuple):
    """The clusters that a filter turns down for one reason."""

    where: Mask
    reason: str
    """In the real scheduler's words."""
    detail: str = ""
    """Names the label, the taint or the API, where the reason does not."""


class UncheckedRequirement(Fields, frozen=True):
    """One of a selector's `matchExpressions` in a custom resource, which may be invalid."""

    key: str = ""
    operator: str = ""
    values: tuple[str, ...] = ()

    def checked(self) -> NodeRequirement:
        """Return the requirement in a form that can be matched. Raises ValueError if invalid."""
        if self.operator not in _OPERATORS:
            raise ValueError(f"{self.operator!r} is not an operator of a label selector")
        if not _KEY.fullmatch(self.key):
            raise ValueError(f"{self.key!r} is not a label's key")
        for value in self.values:
            if not _VALUE.fullmatch(value):
                raise ValueError(f"{value!r} is not a label's value")
        operator: Any = self.operator
        return NodeRequirement(self.key, operator, self.values)


class UncheckedSelector(Fields, frozen=True):
    """A label selector in a custom resource. Each scheduler treats an invalid one its own way."""

    match_labels: Labels = {}
    match_expressions: tuple[UncheckedRequirement, ...] = ()

    def requirements(self) -> list[NodeRequirement]:
        """Return `matchLabels` and `matchExpressions` as one list. Raises ValueError if invalid."""
        equal = (
            UncheckedRequirement(key, "In", (value,)) for key, value in self.match_labels.items()
        )
        return [each.checked() for each in (*equal, *self.match_expressions)]


class ClusterColumns(Generic[View]):
    """An unchanging table with one row for each cluster, in the order of their names."""

    def __init__(self, clusters: Iterable[View]) -> None:
        self.objects = sorted(clusters, key=lambda cluster: cluster.name)
        self.names = [cluster.name for cluster in self.objects]
        self.rows = {name: row for row, name in enumerate(self.names)}
        self.labels = LabelTable([cluster.metadata.labels for cluster in self.objects])
        self.present = self.where(not each.metadata.deletion_timestamp for each in self.objects)
        """The clusters that are not being deleted."""

    def __len__(self) -> int:
        return len(self.names)

    def where(self, truths: Iterable[object]) -> Mask:
        """Make a read-only mask from one truth value for each row."""
        return frozen(np.fromiter(map(bool, truths), bool, len(self.names)))

    def named(self, names: Iterable[str]) -> Mask:
        """Make a new mask of the clusters with these names. Unknown names are ignored."""
        mask, rows = np.zeros(len(self.names), bool), self.rows
        mask[[rows[name] for name in names if name in rows]] = True
        return mask
