"""Candidates as arrays, with one row for each."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kuberth.objects.selectors import NodeRequirement

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
Column = NDArray[Any]
"""Whole numbers, as floats divide many times faster. Amounts too large for that come as int64."""


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Protect an array that many decisions share."""
    array.flags.writeable = False
    return array


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


class LabelColumn:
    """One label of every row. Each value has a code, and `len(values)` stands for none."""

    def __init__(self, values: Sequence[str | None]) -> None:
        self.values = [value for value in dict.fromkeys(values) if value is not None]
        self._code: dict[str | None, int] = {value: n for n, value in enumerate(self.values)}
        missing = len(self.values)
        self.codes: Rows = frozen(np.array([self._code.get(v, missing) for v in values], np.intp))
        self.present: Mask = frozen(self.codes != missing)

    def among(self, values: Iterable[str]) -> Mask:
        wanted = np.zeros(len(self.values) + 1, bool)
        wanted[[self._code[value] for value in values if value in self._code]] = True
        return wanted.take(self.codes)

    def passing(self, requirement: NodeRequirement) -> Mask:
        match requirement.operator:
            case "In":
                return self.among(requirement.values)
            case "NotIn":
                return ~self.among(requirement.values)
            case "Exists":
                return self.present
            case "DoesNotExist":
                return ~self.present
        return self.among(filter(requirement.accepts, self.values))


class LabelTable:
    """The labels of every row. A key becomes a column when it is first asked for."""

    def __init__(self, labels: Sequence[Mapping[str, str]]) -> None:
        self._labels = labels
        self._keys = frozenset[str]().union(*labels)
        self._columns: dict[str, LabelColumn] = {}
        self._unused = LabelColumn([None] * len(labels))

    def __getitem__(self, key: str) -> LabelColumn:
        if key not in self._keys:
            return self._unused
        if key not in self._columns:
            self._columns[key] = LabelColumn([labels.get(key) for labels in self._labels])
        return self._columns[key]

    def passing(self, requirements: Iterable[NodeRequirement]) -> Mask:
        mask = np.ones(len(self._labels), bool)
        for requirement in requirements:
            mask &= self[requirement.key].passing(requirement)
        return mask
