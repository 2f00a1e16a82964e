"""Generates names that look like Kubernetes' random ones, but are the same on every run."""

from collections.abc import Iterator
from itertools import count
from zlib import crc32

_ALPHABET = "bcdfghjklmnpqrstvwxz2456789"
_PAIRS = [first + second for first in _ALPHABET for second in _ALPHABET]
_SUFFIXES = len(_ALPHABET) ** 5
_STRIDE = 8_868_113  # Shares no factor with _SUFFIXES, so every suffix comes before any repeats.
_LONGEST_PREFIX = 58


def generated_names(prefix: str) -> Iterator[str]:
    """Return endless candidate names for a `generateName`. The caller skips those taken."""
    stem = prefix[:_LONGEST_PREFIX]
    return (stem + _suffix(number) for number in count(crc32(prefix.encode()), _STRIDE))


def short_hash(data: bytes) -> str:
    """Return a hash of ten characters, like the value of a pod-template-hash label."""
    return _suffix(crc32(data)) + _suffix(crc32(data[::-1]))


def _suffix(number: int) -> str:
    high, low = divmod(number % _SUFFIXES, len(_PAIRS))
    first, middle = divmod(high, len(_PAIRS))
    return _ALPHABET[first] + _PAIRS[middle] + _PAIRS[low]
