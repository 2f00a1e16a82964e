"""A set of objects, as one API server would hold them."""

from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar, cast

from kuberth.objects.meta import GroupKind, Object

View = TypeVar("View", bound=Object)
_ByName = dict[tuple[str, str], Object]


class World:
    """Objects by kind, namespace and name, in the order in which they first came."""

    def __init__(self, objects: Iterable[Object] = ()) -> None:
        self._kinds: dict[GroupKind, _ByName] = {}
        for obj in objects:
            self.add(obj)

    def add(self, obj: Object) -> Object | None:
        """Store an object, and return the one that it replaces."""
        kind = obj.group_kind if type(obj) is Object else obj.GROUP_KIND
        shelf = self._kinds.get(kind)
        if shelf is None:
            shelf = self._kinds[kind] = {}
        key = obj.metadata.namespace, obj.metadata.name
        replaced = shelf.get(key)
        shelf[key] = obj
        return replaced

    def replace_all(self, view: type[View], objects: Iterable[View]) -> None:
        """Make these the only objects of their kind, which then comes after the other kinds."""
        stored: _ByName = {(each.metadata.namespace, each.metadata.name): each for each in objects}
        self._kinds.pop(view.GROUP_KIND, None)
        self._kinds = {kind: each for kind, each in self._kinds.items() if each}
        if stored:
            self._kinds[view.GROUP_KIND] = stored

    def remove(self, obj: Object) -> None:
        kind = obj.group_kind if type(obj) is Object else obj.GROUP_KIND
        del self._kinds[kind][obj.namespace, obj.name]

    def get(self, view: type[View], name: str, namespace: str = "") -> View | None:
        return cast("View | None", self.find(view.GROUP_KIND, name, namespace))

    def all(self, view: type[View]) -> Collection[View]:
        return cast("Collection[View]", self.of_kind(view.GROUP_KIND))

    def find(self, kind: GroupKind, name: str, namespace: str = "") -> Object | None:
        shelf = self._kinds.get(kind)
        return shelf.get((namespace, name)) if shelf else None

    def of_kind(self, kind: GroupKind) -> Collection[Object]:
        return self._kinds.get(kind, {}).values()

    def kinds(self) -> list[GroupKind]:
        return [kind for kind, shelf in self._kinds.items() if shelf]

    def copy(self) -> "World":
        """Objects are immutable, so the copy shares them."""
        twin = World()
        twin._kinds = {kind: dict(shelf) for kind, shelf in self._kinds.items()}
        return twin

    def __iter__(self) -> Iterator[Object]:
        for shelf in self._kinds.values():
            yield from shelf.values()
