"""Finds etcd and the Kubernetes servers, fetching them once if need be."""

import asyncio
import os
from functools import cache
from pathlib import Path

KUBERNETES = "1.34.3"
PACKAGES = (f"kubernetes-server={KUBERNETES}", "etcd=3.4.16")


class UnavailableError(Exception):
    """This machine cannot run a real control plane."""


def binary(name: str) -> Path:
    """From the folder in KUBEBUILDER_ASSETS if that is set, or else from conda-forge."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    path = (Path(assets) if assets else _provisioned()) / name
    if not os.access(path, os.X_OK):
        raise UnavailableError(f"{path.parent} has no {name}")
    return path


@cache
def _provisioned() -> Path:
    if os.name != "posix":
        raise UnavailableError("the Kubernetes servers do not run on this platform")
    import fcntl

    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = caches / "kuberth" / f"controlplane-{KUBERNETES}"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            try:
                asyncio.run(_install(home))
            except Exception as error:  # rattler's errors have no common base.
                raise UnavailableError(
                    f"cannot install {' and '.join(PACKAGES)} from conda-forge ({error}): "
                    "set KUBEBUILDER_ASSETS to a folder with the binaries"
                ) from error
            (home / "complete").touch()
    return home / "env" / "bin"


async def _install(home: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        PACKAGES,
        gateway=rattler.Gateway(cache_dir=home / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, home / "env", cache_dir=home / "pkgs", show_progress=False)
