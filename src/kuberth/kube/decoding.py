"""Decodes the objects that the API server sends into typed views."""

import msgspec
from msgspec import Raw

from kuberth.kube.errors import KubeError
from kuberth.kube.resources import Resource
from kuberth.objects.decode import Decoder
from kuberth.objects.meta import Fields, Metadata, Object, Source

Item = dict[str, Raw]
"""An object's top-level fields, which still point into the answer that they came in."""


class Undecodable(Object, frozen=True):
    """Stands for an object that does not fit its view. Of its metadata it has only `Identity`."""

    problem: str = ""


class Identity(Fields, frozen=True):
    """The metadata that tells one version of one object from all others."""

    namespace: str = ""
    name: str = ""
    uid: str = ""
    resource_version: str = ""


_identity = msgspec.json.Decoder(Identity).decode
_fields = msgspec.json.Decoder(Item).decode
_encode = msgspec.json.Encoder().encode


def identity_of(item: Item) -> Identity:
    """Decode only an item's identity. Raises KubeError."""
    try:
        return _identity(item["metadata"])
    except (KeyError, ValueError):
        raise KubeError("the server sent an object without usable metadata") from None


class ItemDecoder:
    """Decodes the items of one resource, each to its view or else to an Undecodable.

    The objects own their bytes, state their apiVersion and kind, and have no managedFields.
    """

    def __init__(self, resource: Resource, where: str = "") -> None:
        self._resource = resource
        self._where = where
        self._decode = Decoder()

    def __call__(self, item: Item) -> Object:
        api_version, kind, _, _ = self._resource
        try:
            metadata = _fields(item["metadata"])
        except (KeyError, ValueError):
            raise KubeError(f"the server sent a {kind} without usable metadata") from None
        metadata.pop("managedFields", None)
        raw = Raw(_encode({"apiVersion": api_version, "kind": kind, **item, "metadata": metadata}))
        try:
            return self._decode(raw, self._where)
        except (ValueError, RecursionError) as error:
            named = Metadata(**msgspec.structs.asdict(identity_of(item)))
            return Undecodable(api_version, kind, named, Source(self._where, raw), str(error))
