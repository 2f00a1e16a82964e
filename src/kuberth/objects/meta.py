"""The base classes of all views, and the metadata that every Kubernetes object has."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, ClassVar, NamedTuple

import msgspec
from msgspec import Meta, Raw, Struct, field

from kuberth.objects.errors import InputError

Labels = dict[str, str]
Time = Annotated[datetime, Meta(tz=True)]
Int32 = Annotated[int, Meta(ge=-(2**31), lt=2**31)]
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Positive = Annotated[int, Meta(ge=1, lt=2**31)]
Name = Annotated[str, Meta(min_length=1)]


class Fields(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    """Base class of a view: the fields that placement reads from one part of an object.

    Instances and their dicts are shared between objects, so never change one in place; copy it with
    `msgspec.structs.replace`. A `__post_init__` that raises ValueError("field: problem") is
    reported with the field's full path.
    """


class GroupKind(NamedTuple):
    """An API group and a kind, which name a type in every version. The core group is ""."""

    group: str
    kind: str

    @staticmethod
    def parse(text: str) -> "GroupKind":
        """Parse `Kind.group`, or `Kind` for the core group."""
        kind, _, group = text.partition(".")
        return GroupKind(group, kind)

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind


@lru_cache(maxsize=1024)
def _group_kind(api_version: str, kind: str) -> GroupKind:
    return GroupKind(api_version.rpartition("/")[0], kind)


class OwnerReference(Fields, frozen=True):
    """One entry of `metadata.ownerReferences`."""

    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    @property
    def group_kind(self) -> GroupKind:
        return _group_kind(self.api_version, self.kind)


class Metadata(Fields, frozen=True):
    """An object's ObjectMeta."""

    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    generation: int = 0
    labels: Labels = {}
    annotations: dict[str, str] = {}
    owner_references: tuple[OwnerReference, ...] = ()
    creation_timestamp: Time | None = None
    deletion_timestamp: Time | None = None

    @property
    def controller(self) -> OwnerReference | None:
        """The owner reference that is marked as the controller, if there is one."""
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class Source(Struct, frozen=True, gc=False):
    """Where an object came from, and its whole JSON."""

    where: str = ""
    """The file, with the line where one is known, for messages."""
    raw: Raw = Raw(b"{}")
    """The whole object as JSON, with the fields that its view leaves out."""
    generated: bool = False
    """Whether admission generated it, as a controller would have."""
    problem: str = ""
    """Why only a part of a live object could be decoded. In a file, that is an error."""
    refusal: str = ""
    """For a new pod: why the API server would not create it. It is kept only to be reported."""


class Object(Fields, frozen=True):
    """Any Kubernetes object. The kinds that placement reads have a subclass with more fields."""

    GROUP_KIND: ClassVar[GroupKind]
    NAMESPACED: ClassVar[bool] = True

    api_version: str = ""
    kind: str = ""
    metadata: Metadata = Metadata()
    # No manifest has a key like this one.
    source: Source = field(default=Source(), name="<source>")

    @property
    def group_kind(self) -> GroupKind:
        return _group_kind(self.api_version, self.kind)

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def namespace(self) -> str:
        return self.metadata.namespace

    @property
    def key(self) -> str:
        """The object's `namespace/name`, or only its name when it is cluster-scoped."""
        meta = self.metadata
        return f"{meta.namespace}/{meta.name}" if meta.namespace else meta.name

    @property
    def is_new(self) -> bool:
        """Whether the object has no uid, which means that no API server has stored it yet."""
        return not self.metadata.uid

    def describe(self) -> str:
        """Return the file, kind and name with which a message about the object starts."""
        subject = f"{self.kind} {self.key}".rstrip()
        return f"{self.source.where}: {subject}" if self.source.where else subject

    def error(self, path: str, problem: str) -> InputError:
        """Return the error to raise for a problem with the field at `path`."""
        return InputError(f"{self.describe()}: {path}: {problem}")


def fingerprint(value: Any) -> bytes:
    """Return a dictionary key for views and plain data, which may not be hashable.

    Equal keys mean equal values, but equal values may differ in key, as with dicts in another
    order.
    """
    return _encode(value)


_encode = msgspec.msgpack.Encoder().encode
