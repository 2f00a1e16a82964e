"""Finds etcd, the Kubernetes servers and Helm, fetching them once if need be."""

import asyncio
import os
import shutil
from functools import cache
from pathlib import Path

KUBERNETES = "1.34.3"
PACKAGES = (f"kubernetes-server={KUBERNETES}", "etcd=3.4.16")


class UnavailableError(Exception):
    """This machine cannot run a real control plane."""


def binary(name: str) -> Path:
    """From the folder in KUBEBUILDER_ASSETS if that is set, or else from conda-forge."""
    assets = os.environ.get("KUBEBUILDER_ASSETS")
    instead = "set KUBEBUILDER_ASSETS to a folder with the binaries"
    path = Path(assets or _provisioned(f"controlplane-{KUBERNETES}", PACKAGES, instead)) / name
    if not os.access(path, os.X_OK):
        raise UnavailableError(f"{path.parent} has no {name}")
    return path


def helm() -> Path:
    """From PATH, or else from conda-forge."""
    if found := shutil.which("helm"):
        return Path(found)
    return _provisioned("helm", ("kubernetes-helm>=3.14",), "put helm on PATH") / "helm"


@cache
def _provisioned(name: str, packages: tuple[str, ...], instead: str) -> Path:
    if os.name != "posix":
        raise UnavailableError("the Kubernetes servers do not run on this platform")
    import fcntl

    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = caches / "kuberth" / name
    home.mkdir(parents=True, exist_ok=True)
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            try:
                asyncio.run(_install(home, packages))
            except Exception as error:  # rattler's errors have no common base.
                raise UnavailableError(
                    f"cannot install {' and '.join(packages)} from conda-forge ({error}): {instead}"
                ) from error
            (home / "complete").touch()
    return home / "env" / "bin"


async def _install(home: Path, packages: tuple[str, ...]) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=home / "repodata"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, home / "env", cache_dir=home / "pkgs", show_progress=False)
