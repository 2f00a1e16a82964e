"""How a call to the API server fails."""

import msgspec

from kuberth.objects.meta import Fields


class KubeError(Exception):
    """A call to the API server did not succeed."""


class StatusError(KubeError):
    """The server answered with a failure."""

    def __init__(self, status: int, reason: str, message: str, retry_after: float = 0) -> None:
        super().__init__(f"{message} ({status} {reason}".rstrip() + ")")
        self.status = status
        self.reason = reason
        self.message = message
        self.retry_after = retry_after


class NoReplyError(KubeError):
    """A timeout or a broken connection: the request may or may not have been carried out."""


class FencedError(KubeError):
    """The write was not sent, because this process does not hold the lease or only reads."""


class _FailureStatus(Fields, frozen=True):
    code: int = 500
    reason: str = ""
    message: str = ""


def status_error(body: bytes, status: int = 0, retry_after: float = 0) -> StatusError:
    """Make the error for a failed answer's body: a Status, or whatever a proxy sent instead."""
    try:
        found = msgspec.json.decode(body, type=_FailureStatus)
    except (msgspec.DecodeError, UnicodeDecodeError):
        found = _FailureStatus(message=" ".join(body[:200].decode(errors="replace").split()))
    message = found.message or "the request failed"
    return StatusError(status or found.code, found.reason, message, retry_after)
