"""The endpoints that a controller adds to the secure port."""

from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple


class Access(NamedTuple):
    """Something that RBAC can allow, such as to get one pod."""

    verb: str
    group: str
    resource: str
    namespace: str
    name: str


class Route(NamedTuple):
    """Answers GET. Both functions are given the variable parts of the path."""

    path: str
    """In aiohttp's style, such as /debug/pods/{namespace}/{name}."""
    access: Callable[[Mapping[str, str]], Access]
    """What the caller must be allowed to do."""
    answer: Callable[[Mapping[str, str]], Awaitable[object | None]]
    """Sent as JSON. None is 404."""
