"""Rewrites objects of the older `resource.k8s.io` versions, which nest fields differently, as v1.

v1beta2 already has the shape of v1, and so has a DeviceTaintRule in every version.
"""

from typing import Any

from kuberth.objects.devices import GROUP

_KINDS = ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")
_CONVERTED = (f"{GROUP}/v1alpha3", f"{GROUP}/v1beta1")
_TOO_OLD = (f"{GROUP}/v1alpha1", f"{GROUP}/v1alpha2")


def is_outdated(api_version: str, kind: str) -> bool:
    """Return whether such an object must go through `as_v1` before it fits its view."""
    return kind in _KINDS and api_version in _CONVERTED + _TOO_OLD


def as_v1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Convert an outdated object in place, and return it. Raise ValueError if it is too old.

    Parts of the wrong type are left as they are, for the decoder to report.
    """
    if manifest["apiVersion"] in _TOO_OLD:
        raise ValueError(f"apiVersion: {manifest['apiVersion']} is too old; use {GROUP}/v1")
    is_alpha = manifest["apiVersion"].endswith("alpha3")
    for device in _mappings(manifest, "spec", "devices"):
        if isinstance(device.get("basic"), dict):
            device.update(device.pop("basic"))
        if is_alpha and isinstance(amounts := device.get("capacity"), dict):
            device["capacity"] = {name: {"value": each} for name, each in amounts.items()}
    for path in (("spec",), ("spec", "spec")):
        for request in _mappings(manifest, *path, "devices", "requests"):
            if not request.get("firstAvailable") and "exactly" not in request:
                request["exactly"] = {k: request.pop(k) for k in list(request) if k != "name"}
    manifest["apiVersion"] = f"{GROUP}/v1"
    return manifest


def _mappings(data: Any, *path: str) -> list[dict[str, Any]]:
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return [each for each in data if isinstance(each, dict)] if isinstance(data, list) else []
