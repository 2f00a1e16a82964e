"""Where the API server keeps each kind."""

from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from kuberth.objects.decode import api_version_of
from kuberth.objects.meta import Object


class Resource(NamedTuple):
    """A kind in one API version, with what is needed to build its URLs."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """Return the URL path of an object or a list. Without a namespace it covers all of them."""
        scope = ("namespaces", namespace) if self.namespaced and namespace else ()
        parts = (quote(part, safe="") for part in (*scope, self.plural, name, subresource) if part)
        return "/".join((root_of(self.api_version), *parts))


def root_of(api_version: str) -> str:
    """Return the URL path of an API version, such as /api/v1 or /apis/apps/v1."""
    return f"/{'apis' if '/' in api_version else 'api'}/{quote(api_version)}"


@cache
def resource_of(view: type[Object]) -> Resource:
    """Return the resource of a built-in kind. It relies on their plurals all being regular."""
    kind = view.GROUP_KIND.kind
    stem = kind.lower()
    plural = f"{stem[:-1]}ies" if stem[-1] == "y" else stem + ("es" if stem[-1] == "s" else "s")
    return Resource(api_version_of(view), kind, plural, view.NAMESPACED)
