"""The first step of admission, which names objects and applies later ones over earlier ones."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from kuberth.admission.apply import apply, is_edit
from kuberth.admission.names import generated_names
from kuberth.admission.spelling import check_spelling
from kuberth.objects.errors import Warn
from kuberth.objects.lineage import Identity, identity
from kuberth.objects.meta import Object
from kuberth.objects.pod import Pod
from kuberth.objects.teams import POOL, TEAM_KINDS
from kuberth.objects.world import World


class Intake:
    """Stores objects in `world` in input order, as a series of `kubectl apply` would.

    Each gets its namespace and any generated name. Pods get no defaults yet, and no controller
    runs.
    """

    def __init__(self, objects: Iterable[Object], warn: Warn) -> None:
        self.sequence = list(objects)
        """The objects in input order, replaced ones included."""
        self.world = World()
        self.originals: dict[Identity, Object] = {}
        """For each object that a manifest was applied over, what it was at first."""
        self._warn = warn
        self._taken: set[str] = set()
        self._names: dict[str, Iterator[str]] = {}
        self._take_all()

    def _take_all(self) -> None:
        add = self.world.add
        for index, obj in enumerate(self.sequence):
            view, meta = type(obj), obj.metadata
            if view is not Object:
                if not meta.name or bool(meta.namespace) != view.NAMESPACED:
                    obj = self.sequence[index] = self._with_full_name(obj, view.NAMESPACED)
                # Pods are many, so they are checked later, once for each distinct spec.
                if view is not Pod and not meta.uid:
                    check_spelling(obj, self._warn)
            elif (kind := obj.group_kind) in TEAM_KINDS:
                obj = self.sequence[index] = self._with_full_name(obj, kind != POOL)
            earlier = add(obj)
            if earlier is not None and view is not Object:
                self._supersede(earlier, obj)

    def _supersede(self, earlier: Object, later: Object) -> None:
        if type(later) is not Pod:
            if is_edit(earlier, later):
                self.originals.setdefault(identity(later), earlier)
            else:
                self.originals.pop(identity(later), None)
        self.world.add(apply(earlier, later, self._warn))

    def _with_full_name(self, obj: Object, namespaced: bool) -> Object:
        name = obj.name or self._generate_name(obj)
        namespace = (obj.namespace or "default") if namespaced else ""
        return replace(obj, metadata=replace(obj.metadata, name=name, namespace=namespace))

    def _generate_name(self, obj: Object) -> str:
        prefix = obj.metadata.generate_name
        if not prefix:
            raise obj.error("metadata.name", "is required")
        self._taken = self._taken or {each.name for each in self.sequence}
        names = self._names.setdefault(prefix, generated_names(prefix))
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name
