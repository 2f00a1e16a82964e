"""The `World`: a set of objects, as one API server would hold them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import TypeVar, cast

from kuberth.objects.meta import GroupKind, Object

View = TypeVar("View", bound=Object)
_ByName = dict[tuple[str, str], Object]


class World:
    """Objects by kind, namespace and name. Iteration is by kind, in the order first added."""

    def __init__(self, objects: Iterable[Object] = ()) -> None:
        self._kinds: dict[GroupKind, _ByName] = {}
        self.admission_plugins: Mapping[str, bool] = {}
        """The admission plugins that the user has said to be on or off."""
        for obj in objects:
            self.add(obj)

    def add(self, obj: Object) -> Object | None:
        """Store an object, and return the one of the same name that it replaces, if any."""
        kind = obj.group_kind if type(obj) is Object else obj.GROUP_KIND
        by_name = self._kinds.get(kind)
        if by_name is None:
            by_name = self._kinds[kind] = {}
        key = obj.metadata.namespace, obj.metadata.name
        replaced = by_name.get(key)
        by_name[key] = obj
        return replaced

    def replace_all(self, view: type[View], objects: Iterable[View]) -> None:
        """Make these the only objects of their kind, which then comes after the other kinds."""
        stored: _ByName = {(each.metadata.namespace, each.metadata.name): each for each in objects}
        self._kinds.pop(view.GROUP_KIND, None)
        self._kinds = {kind: each for kind, each in self._kinds.items() if each}
        if stored:
            self._kinds[view.GROUP_KIND] = stored

    def remove(self, obj: Object) -> None:
        """Remove the object of this kind and name, or raise KeyError if there is none."""
        kind = obj.group_kind if type(obj) is Object else obj.GROUP_KIND
        del self._kinds[kind][obj.namespace, obj.name]

    def get(self, view: type[View], name: str, namespace: str = "") -> View | None:
        """Return the object of this view's kind and this name, or None."""
        return cast("View | None", self.find(view.GROUP_KIND, name, namespace))

    def all(self, view: type[View]) -> Collection[View]:
        """Return the objects of this view's kind, as a collection that follows later changes."""
        return cast("Collection[View]", self.of_kind(view.GROUP_KIND))

    def find(self, kind: GroupKind, name: str, namespace: str = "") -> Object | None:
        """Like `get`, but for any kind, including those without a view."""
        by_name = self._kinds.get(kind)
        return by_name.get((namespace, name)) if by_name else None

    def of_kind(self, kind: GroupKind) -> Collection[Object]:
        """Like `all`, but for any kind, including those without a view."""
        return self._kinds.get(kind, {}).values()

    def kinds(self) -> list[GroupKind]:
        """Return the kinds of which there is at least one object."""
        return [kind for kind, by_name in self._kinds.items() if by_name]

    def admits_by(self, plugin: str) -> bool:
        """Return whether an admission plugin is taken to run, as it is unless it is turned off."""
        return self.admission_plugins.get(plugin, True)

    def copy(self) -> "World":
        """Return a world that changes independently. It shares the objects, which are immutable."""
        twin = World()
        twin._kinds = {kind: dict(by_name) for kind, by_name in self._kinds.items()}
        twin.admission_plugins = self.admission_plugins
        return twin

    def __iter__(self) -> Iterator[Object]:
        for by_name in self._kinds.values():
            yield from by_name.values()
