"""Flag values as Kubernetes' programs spell them."""

import argparse
from typing import Any

from kuberth.pods.config.v1 import seconds

_TRUE = ("1", "t", "T", "true", "True", "TRUE")
_FALSE = ("0", "f", "F", "false", "False", "FALSE")


def go_bool(text: str) -> bool:
    if text not in _TRUE + _FALSE:
        raise argparse.ArgumentTypeError(f"{text!r} is not true or false")
    return text in _TRUE


SWITCH: dict[str, Any] = {"type": go_bool, "nargs": "?", "const": True, "metavar": "BOOL"}
"""Arguments for `add_argument`, so that both --flag and --flag=false work."""


def duration(text: str) -> float:
    """Parse a Go duration, such as `1m30s`, into seconds."""
    try:
        return seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def comma_separated(text: str) -> list[str]:
    return [item for each in text.split(",") if (item := each.strip())]
