"""What every Kubernetes object has."""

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
    """The fields that placement reads from one part of an object. Change it with `replace`.

    A `__post_init__` that raises ValueError("field: problem") is reported with the full path.
    """


class GroupKind(NamedTuple):
    group: str
    kind: str

    @staticmethod
    def parse(text: str) -> "GroupKind":
        """From `Kind.group`, or `Kind` for the core group."""
        kind, _, group = text.partition(".")
        return GroupKind(group, kind)

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind


@lru_cache(maxsize=1024)
def _group_kind(api_version: str, kind: str) -> GroupKind:
    return GroupKind(api_version.rpartition("/")[0], kind)


class OwnerReference(Fields, frozen=True):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool = False

    @property
    def group_kind(self) -> GroupKind:
        return _group_kind(self.api_version, self.kind)


class Metadata(Fields, frozen=True):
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
        for owner in self.owner_references:
            if owner.controller:
                return owner
        return None


class Source(Struct, frozen=True, gc=False):
    """Where an object came from."""

    where: str = ""
    """For messages: a file, with a line where one is known."""
    raw: Raw = Raw(b"{}")
    """The whole object as JSON, with the fields that its view leaves out."""
    generated: bool = False
    """Whether we made it, in a controller's place."""
    problem: str = ""
    """Why only a part of it could be read. Files are refused instead."""


class Object(Fields, frozen=True):
    """Any object. The kinds that placement reads have a subclass with more fields."""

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
        """`namespace/name`, or `name` when cluster-scoped."""
        meta = self.metadata
        return f"{meta.namespace}/{meta.name}" if meta.namespace else meta.name

    @property
    def is_new(self) -> bool:
        """Whether no API server has stored it yet."""
        return not self.metadata.uid

    def describe(self) -> str:
        """The file and the object, to start a message with."""
        subject = f"{self.kind} {self.key}".rstrip()
        return f"{self.source.where}: {subject}" if self.source.where else subject

    def error(self, path: str, problem: str) -> InputError:
        return InputError(f"{self.describe()}: {path}: {problem}")


def fingerprint(value: Any) -> bytes:
    """A dictionary key for fields, which are not hashable themselves."""
    return _encode(value)


_encode = msgspec.msgpack.Encoder().encode
