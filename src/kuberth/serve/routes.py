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
    """An endpoint that answers GET. Both functions are given the variable parts of the path."""

    path: str
    """In aiohttp's style, such as /debug/pods/{namespace}/{name}."""
    access: Callable[[Mapping[str, str]], Access]
    """What the caller must be allowed to do."""
    answer: Callable[[Mapping[str, str]], Awaitable[object | None]]
    """Sent as JSON. None is 404."""


class RefusalError(Exception):
    """Ends a request with an HTTP status and a message for the caller."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Call(NamedTuple):
    """A request to a `Subtree`, from a caller who has been authenticated."""

    method: str
    rest: str
    """The part of the path after the prefix."""
    body: bytes
    require: Callable[[Access], Awaitable[None]]
    """Raises RefusalError unless the caller has this access."""


class Subtree(NamedTuple):
    """All the paths under a prefix, for any method that the caller may use on the path."""

    prefix: str
    answer: Callable[[Call], Awaitable[object]]
    """Its result is sent as JSON, and a RefusalError as {"error": ...}. It must itself require any
    further rights.
    """
