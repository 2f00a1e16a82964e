"""An index that finds the objects which a label selector matches, without scanning them all."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic

from kuberth.objects.selectors import Selector
from kuberth.objects.world import View


class LabelIndex(Generic[View]):
    """Indexes a fixed set of objects by namespace and label."""

    def __init__(self, objects: Iterable[View]) -> None:
        self._by_namespace: dict[str, list[View]] = defaultdict(list)
        self._by_label: dict[tuple[str, str, str], list[View]] = defaultdict(list)
        for obj in objects:
            meta = obj.metadata
            self._by_namespace[meta.namespace].append(obj)
            for key, value in meta.labels.items():
                self._by_label[meta.namespace, key, value].append(obj)

    def select(self, namespace: str, selector: Selector) -> list[View]:
        """Return the objects in the namespace that the selector matches."""
        shortlists = [
            [self._by_label[namespace, each.key, value] for value in dict.fromkeys(each.values)]
            for each in selector.requirements
            if each.operator == "In"
        ]
        shortest = min(
            shortlists,
            key=lambda lists: sum(map(len, lists)),
            default=[self._by_namespace[namespace]],
        )
        return [obj for each in shortest for obj in each if selector.matches(obj.metadata.labels)]
