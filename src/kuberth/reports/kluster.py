"""The parts that kluster-capacity's reports have in common."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

_FIELDS = {
    "cpu": "MilliCPU",
    "memory": "Memory",
    "ephemeral-storage": "EphemeralStorage",
    "pods": "AllowedPodNumber",
}


def stop_reason(kind: str, message: str) -> dict[str, str]:
    return {"stopType": kind, "stopMessage": message}


def creation_timestamp(now: datetime) -> str:
    return now.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def resource_fields(amounts: Mapping[str, int]) -> dict[str, Any]:
    """Amounts in scheduler units, as kube-scheduler's own struct has them."""
    scalars = {name: amount for name, amount in amounts.items() if name not in _FIELDS}
    named = {field: amounts.get(name, 0) for name, field in _FIELDS.items()}
    return {**named, "ScalarResources": scalars or None}
