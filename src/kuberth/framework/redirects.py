"""Where a 307 or 308 leads, for the clients of the API server and of extenders."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import SplitResult, urljoin, urlsplit

REDIRECTS = (307, 308)
"""The statuses that ask for the same method and body at another URL."""

_MOST_HOPS = 10
_PORTS = {"http": 80, "https": 443}


class Hop(NamedTuple):
    """One URL on the way of a request."""

    url: SplitResult
    is_home: bool = True
    """Whether every URL so far has had the first one's scheme, host and port.

    Only then may credentials be sent. Another server must not choose what is done with them, so
    they are not sent again if it leads back.
    """
    number: int = 0

    @property
    def port(self) -> int:
        return self.url.port or _PORTS[self.url.scheme]

    def toward(self, location: str) -> "Hop":
        """Return the hop that a Location header leads to, without any login. Raises ValueError."""
        if self.number >= _MOST_HOPS:
            raise ValueError(f"stopped after {_MOST_HOPS} redirects")
        with suppress(ValueError):
            url = urlsplit(urljoin(self.url.geturl(), location))
            url = url._replace(netloc=url.netloc.rpartition("@")[2], fragment="")
            is_url = url.scheme in _PORTS and url.hostname and url.port != 0
            if is_url and re.fullmatch("[!-~]+", location):
                (url.hostname or "").encode("idna")  # The resolver would raise the same error.
                is_same = Hop(url)._origin() == self._origin()
                return Hop(url, self.is_home and is_same, self.number + 1)
        raise ValueError("a redirect names no http:// or https:// URL")

    def _origin(self) -> tuple[str, str | None, int]:
        return self.url.scheme, self.url.hostname, self.port
