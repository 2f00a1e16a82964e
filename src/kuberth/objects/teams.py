"""The view of ai-scheduler's Pool, and the list of the kinds by which teams share a cluster.

A World holds them as plain Objects, and `viewed` decodes them on demand. An invalid one can thus
stay in the world, and have its fault reported in its status.
"""

import re
from collections.abc import Iterator

import msgspec
from msgspec import Raw

from kuberth.objects.decode import convert, plain
from kuberth.objects.gangs import GROUP_KINDS
from kuberth.objects.meta import Fields, GroupKind, Object
from kuberth.objects.selectors import LabelSelector, selector_of

POOL = GroupKind("resource.aibee.cn", "Pool")
POOL_ANNOTATION = "resource.aibee.cn/pool"

_VALUE = r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?"
_LABEL_VALUE = re.compile(f"({_VALUE})?", re.ASCII)
_LABEL_KEY = re.compile(rf"([a-z0-9]([-a-z0-9.]{{0,251}}[a-z0-9])?/)?{_VALUE}", re.ASCII)


class _NodeSelector(LabelSelector, frozen=True, forbid_unknown_fields=True):
    """A strict selector, lest labels written as in a pod's nodeSelector read as an empty one."""


class PoolSpec(Fields, frozen=True):
    """The nodes of a pool, and its rules for lending, borrowing and preemption."""

    node_selector: _NodeSelector | None = None
    disable_preemption: bool = False
    disable_borrowing: bool = False
    disable_sharing: bool = False
    borrowing_pools: tuple[str, ...] = ()
    weight: float = 1
    reclaim_fair_share: bool = False

    def __post_init__(self) -> None:
        for each in selector_of(self.node_selector).requirements if self.node_selector else ():
            if not _LABEL_KEY.fullmatch(each.key):
                raise ValueError(f"nodeSelector: {each.key!r} is not a label's key")
            for value in each.values:
                if not _LABEL_VALUE.fullmatch(value):
                    raise ValueError(f"nodeSelector: {value!r} is not a label's value")


class Pool(Fields, frozen=True):
    """A Pool: a set of nodes that is set aside for one team's pods."""

    spec: PoolSpec = PoolSpec()


class _SpecOutline(Fields, frozen=True):
    spec: Raw = Raw(b"{}")


_outline = msgspec.json.Decoder(_SpecOutline).decode

TEAM_KINDS = frozenset([POOL, *GROUP_KINDS])


def viewed(obj: Object, view: type[Pool]) -> Pool:
    """Decode a plain Object as a Pool, or raise InputError if it is invalid."""
    written = plain(obj.source.raw, obj.describe())
    match written:
        case {"spec": {"nodeSelector": dict(selector)}}:
            # Null fields are left out, which would turn `team:` into the selector of every node.
            strays = selector.keys() - {"matchLabels", "matchExpressions"}
            selector.update(dict.fromkeys(strays, ""))
    return convert(written, view, obj.describe())


def misspelt_fields(pool: Object) -> Iterator[tuple[str, str]]:
    """Yield each unknown field of a Pool's spec that looks like a known one, with that one."""
    known = PoolSpec.__struct_encode_fields__
    for key in plain(pool.source.raw, pool.describe()).get("spec") or ():
        if key not in known:
            from difflib import get_close_matches

            yield from ((key, meant) for meant in get_close_matches(key[:100], known, 1, 0.8))


def written_spec(obj: Object) -> bytes:
    """Return the JSON of the object's spec, to tell cheaply whether it has changed."""
    return bytes(_outline(obj.source.raw).spec)
