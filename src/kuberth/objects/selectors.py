"""Label and node selectors, both as written and in the hashable form used for matching."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from kuberth.objects.meta import Fields, Labels, Name

_INTEGER = re.compile(r"[+-]?[0-9]{1,30}")


def integer(text: str) -> int | None:
    """Return the text as a 64-bit integer, as `Gt` and `Lt` read labels, or None if it is not."""
    return int(text) if _INTEGER.fullmatch(text) and -(2**63) <= int(text) < 2**63 else None


class NodeRequirement(Fields, frozen=True):
    """A NodeSelectorRequirement: a test of one label or field of a node."""

    key: Name
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]
    values: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.operator in ("In", "NotIn") and not self.values:
            raise ValueError(f"values: operator {self.operator} needs at least one")
        if self.operator in ("Exists", "DoesNotExist") and self.values:
            raise ValueError(f"values: operator {self.operator} takes none")
        if self.operator in ("Gt", "Lt") and len(self.values) != 1:
            raise ValueError(f"values: operator {self.operator} needs exactly one")

    def accepts(self, value: str | None) -> bool:
        """Return whether a label with this value passes. None stands for a missing label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
        number, bound = integer(value or ""), integer(self.values[0])
        if number is None or bound is None:
            return False
        return number > bound if self.operator == "Gt" else number < bound

    def __str__(self) -> str:
        values = ",".join(self.values)
        match self.operator:
            case "In":
                return (
                    f"{self.key}={values}" if len(self.values) == 1 else f"{self.key} in ({values})"
                )
            case "NotIn":
                return f"{self.key} notin ({values})"
            case "Exists":
                return self.key
            case "DoesNotExist":
                return f"!{self.key}"
        return f"{self.key}{'>' if self.operator == 'Gt' else '<'}{values}"


class Requirement(NodeRequirement, frozen=True):
    """A LabelSelectorRequirement, which unlike a node's cannot use `Gt` or `Lt`."""

    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]


@lru_cache(maxsize=64)
def _has_label(key: str, value: str) -> Requirement:
    return Requirement(key, "In", (value,))


class Selector(Struct, frozen=True, cache_hash=True, gc=False):
    """A hashable label selector. All requirements must hold, so an empty one matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @staticmethod
    def of(labels: Mapping[str, str]) -> "Selector":
        """Return the selector that requires exactly these labels, as `matchLabels` does."""
        return Selector(tuple([_has_label(*label) for label in sorted(labels.items())]))

    def matches(self, labels: Mapping[str, str]) -> bool:
        for requirement in self.requirements:
            value = labels.get(requirement.key)
            if requirement.operator == "In":  # Nearly all are, and this spares a call.
                if value not in requirement.values:
                    return False
            elif not requirement.accepts(value):
                return False
        return True

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(tuple(dict.fromkeys(self.requirements + other.requirements)))

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


EVERYTHING = Selector()
NOTHING = Selector((Requirement("", "Exists"), Requirement("", "DoesNotExist")))


class LabelSelector(Fields, frozen=True):
    """A label selector as it is written. Use `selector_of` to match with it."""

    match_labels: Labels = {}
    match_expressions: tuple[Requirement, ...] = ()


def selector_of(written: LabelSelector | None) -> Selector:
    """Return the hashable form. An absent selector matches nothing, an empty one everything."""
    if written is None:
        return NOTHING
    labels = Selector.of(written.match_labels)
    return labels & Selector(written.match_expressions) if written.match_expressions else labels


class NodeSelectorTerm(Fields, frozen=True):
    """Requirements that a node must all meet. A term without any matches no node."""

    match_expressions: tuple[NodeRequirement, ...] = ()
    match_fields: tuple[NodeRequirement, ...] = ()

    def __post_init__(self) -> None:
        for index, (key, operator, values) in enumerate(
            (field.key, field.operator, field.values) for field in self.match_fields
        ):
            if key != "metadata.name" or operator not in ("In", "NotIn") or len(values) != 1:
                raise ValueError(
                    f"matchFields[{index}]: needs the key metadata.name, In or NotIn, and one value"
                )

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        """Return whether the node with this name and these labels meets the term."""
        return (
            bool(self.match_expressions or self.match_fields)
            and all(each.accepts(labels.get(each.key)) for each in self.match_expressions)
            and all(each.accepts(name) for each in self.match_fields)
        )

    def __str__(self) -> str:
        return ",".join(map(str, self.match_expressions + self.match_fields))


class NodeSelector(Fields, frozen=True):
    """A node selector, which matches a node if any of its terms does."""

    node_selector_terms: Annotated[tuple[NodeSelectorTerm, ...], Meta(min_length=1)]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        return any(term.matches(name, labels) for term in self.node_selector_terms)

    def __str__(self) -> str:
        return " or ".join(map(str, self.node_selector_terms))
