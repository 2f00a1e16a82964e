"""Asks an API server which release it is."""

import msgspec

from kuberth.kube.api import Api
from kuberth.kube.errors import StatusError
from kuberth.objects.meta import Fields
from kuberth.objects.release import release_of


class _Info(Fields, frozen=True):
    git_version: str = ""
    emulation_major: str = ""
    emulation_minor: str = ""


async def server_version(api: Api) -> str:
    """Return a version that `release_of` reads, or "" if the server will not give one.

    A server that emulates an older release counts as that one. Other failures raise KubeError.
    """
    try:
        info = msgspec.json.decode(await api.get("/version"), type=_Info)
    except msgspec.DecodeError:
        return ""
    except StatusError as error:
        if error.status not in (403, 404):
            raise
        return ""
    own = release_of(info.git_version)
    emulated = release_of(f"{info.emulation_major}.{info.emulation_minor}")
    if emulated and emulated != own:
        return str(emulated)
    return info.git_version if own else ""
