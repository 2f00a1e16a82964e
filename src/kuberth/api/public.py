"""The Python interface. All of this is public: add to it, and change nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Unpack

from kuberth.admission.admit import admit
from kuberth.api.mappings import read_mapping
from kuberth.api.options import Options, Path, settings_of, warn
from kuberth.api.saving import as_input, save
from kuberth.api.subjects import find_pod
from kuberth.files.read import read_objects
from kuberth.framework.answers import Decision, Explanation
from kuberth.objects import world as objects
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifest
from kuberth.objects.meta import GroupKind, Name, Object
from kuberth.pods import explain as explaining
from kuberth.pods.batch import Batch
from kuberth.pods.scheduler import Scheduler


class World:
    """A cluster's objects. It comes from loading or scheduling, and never changes."""

    def __init__(self, contents: objects.World) -> None:
        self._contents = contents

    def objects(self, kind: str) -> list[dict[str, Any]]:
        """The manifests of one kind, such as `Pod`. `Kind.group` tells namesakes apart."""
        kinds = [each for each in self._contents.kinds() if kind in (each.kind, str(each))]
        return [manifest(obj) for each in kinds for obj in self._contents.of_kind(each)]

    def save(self, path: Path) -> None:
        """Write a `List` that `load` reads back. Secrets are left out."""
        save(self._contents, path, warn)

    def __repr__(self) -> str:
        sizes = (f"{len(self._contents.of_kind(k))} {k.kind}" for k in self._contents.kinds())
        return f"<World: {', '.join(sizes)}>"


class Schedule:
    """What `schedule` decided."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.decisions: Sequence[Decision] = batch.run()
        """One for each pending pod, in the order decided."""

    @property
    def unplaced(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.node is None]

    @cached_property
    def world(self) -> World:
        """The objects afterwards."""
        return World(self._batch.world())

    def __repr__(self) -> str:
        pods = len(self.decisions)
        return f"<Schedule: {pods - len(self.unplaced)} of {pods} pods placed>"


def load(*sources: Path | Mapping[str, Any] | World) -> World:
    """Read files, folders, manifests, Lists and worlds. A later object replaces an earlier one."""

    def read() -> Iterator[Object]:
        for number, source in enumerate(sources, 1):
            if isinstance(source, World):
                yield from as_input(source._contents)
            elif isinstance(source, Mapping):
                yield from read_mapping(source, f"source {number}", warn)
            elif isinstance(source, str | os.PathLike):
                yield from read_objects([source], warn)
            else:
                raise InputError(
                    f"source {number}: expected a path, a mapping or a World, "
                    f"got {type(source).__name__}; pass several as load(*sources)"
                )

    return World(admit(read(), warn))


def load_cluster(
    *, kubeconfig: Path | None = None, context: str | None = None, kinds: Sequence[str] = ()
) -> World:
    """Read a live cluster, found as kubectl would. `kinds` are further ones, as a plugin's are."""
    from kuberth.kube.connection import connect
    from kuberth.kube.reading import read_cluster

    further = map(GroupKind.parse, convert(kinds, list[Name], "kinds"))
    connection = connect(None if kubeconfig is None else os.fspath(kubeconfig), context)
    return World(admit(read_cluster(connection, further, warn), warn))


def schedule(world: World, **options: Unpack[Options]) -> Schedule:
    """Place every pending pod, each decision seeing the earlier ones."""
    return Schedule(Batch(Scheduler(world._contents, settings_of(options), warn)))


def explain(world: World, subject: str, **options: Unpack[Options]) -> Explanation:
    """Judge one pod alone: `Pod/NAMESPACE/NAME`, or a workload such as `Deployment/shop/web`."""
    pod = find_pod(world._contents, subject)
    return explaining.explain(Scheduler(world._contents, settings_of(options), warn), pod)
