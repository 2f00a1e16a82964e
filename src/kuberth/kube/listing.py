"""Finding a kind on the server, and listing it."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

import msgspec

from kuberth.kube.api import Api, Params
from kuberth.kube.decoding import Item
from kuberth.kube.errors import KubeError, StatusError
from kuberth.kube.resources import Resource, resource_of, root_of
from kuberth.objects.autoscalers import ScaledObject
from kuberth.objects.kinds import DEVICE_KINDS, VIEWS
from kuberth.objects.meta import Fields, GroupKind

T = TypeVar("T")

PAGE_SIZE = 500
_PAGE_TIMEOUT = 70.0
"""A little more than the server allows itself."""


class _Version(Fields, frozen=True):
    group_version: str


class _ApiGroup(Fields, frozen=True):
    versions: list[_Version]
    preferred_version: _Version


class _ApiResource(Fields, frozen=True):
    name: str
    kind: str
    namespaced: bool


class _ApiResourceList(Fields, frozen=True):
    resources: list[_ApiResource] | None = None


class _ListMeta(Fields, frozen=True):
    resource_version: str = ""
    token: str = msgspec.field(default="", name="continue")


class _Page(Fields, frozen=True):
    metadata: _ListMeta
    items: list[Item] | None


async def locate(api: Api, kind: GroupKind) -> Resource | None:
    """Find a kind's resource, in the preferred version that has it. None if none has.

    A built-in kind with a view is answered without asking the server, unless it is of DRA. A list
    of a kind that is not served would be forbidden to most users, and not just missing.
    """
    if kind in VIEWS and kind not in (*DEVICE_KINDS, ScaledObject.GROUP_KIND):
        return resource_of(VIEWS[kind])
    try:
        for version in await _versions(api, kind.group):
            for each in (await _get(api, root_of(version), _ApiResourceList)).resources or ():
                if each.kind == kind.kind and "/" not in each.name:
                    return Resource(version, each.kind, each.name, each.namespaced)
    except StatusError as error:
        if error.status != 404:
            raise
    return None


async def _versions(api: Api, group: str) -> list[str]:
    if not group:
        return ["v1"]
    found = await _get(api, f"/apis/{quote(group, safe='')}", _ApiGroup)
    return list(dict.fromkeys(v.group_version for v in (found.preferred_version, *found.versions)))


async def list_all(
    api: Api, resource: Resource, take: Callable[[Item], T], field_selector: str = ""
) -> tuple[list[T], str]:
    """List a resource in all namespaces, page by page, as of one moment.

    Returns what `take` makes of each item, and the resource version to start a watch from.
    """
    selection: dict[str, str | int] = {"fieldSelector": field_selector} if field_selector else {}
    params, taken = selection | {"limit": PAGE_SIZE}, list[T]()
    while True:
        try:
            page = await _get(api, resource.path(), _Page, params)
        except StatusError as error:
            if error.status != 410 or "continue" not in params:
                raise
            # That moment has been compacted away. Paging again might lose the same race.
            params, taken = selection, []
            continue
        taken += map(take, page.items or ())
        if not page.metadata.token:
            return taken, page.metadata.resource_version
        params = params | {"continue": page.metadata.token}


async def _get(api: Api, path: str, shape: type[T], params: Params | None = None) -> T:
    answer = await api.get(path, params, timeout=_PAGE_TIMEOUT)
    try:
        return msgspec.json.decode(answer, type=shape)
    except (ValueError, RecursionError) as error:
        raise KubeError(f"GET {path}: the answer is not an API server's: {error}") from None
