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


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Call(NamedTuple):
    method: str
    rest: str
    """Of the path, after the prefix."""
    body: bytes
    require: Callable[[Access], Awaitable[None]]
    """Raises a RefusalError unless the caller may."""


class Subtree(NamedTuple):
    """Answers every method, for a known caller who may use that method on the path."""

    prefix: str
    answer: Callable[[Call], Awaitable[object]]
    """Sent as JSON, and a RefusalError as {"error": ...}. It requires any further rights itself."""
