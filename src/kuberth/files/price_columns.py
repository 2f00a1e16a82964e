"""Tells from a price table's headings what each column holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kuberth.objects.errors import InputError
from kuberth.planning.prices import ON_DEMAND, SPOT

_TYPE = (
    r"(instance|machine|vm|node)\W*(type|size)|api\W*name|arm sku name",
    r"^(?!(capacity|term|price) type).*(type|instance|sku|name)",
)
_SPOT = r"spot|preempt|low priority"
_ON_DEMAND = r"on\W*demand|pay\W*as\W*you\W*go|payg|\b(list|regular|standard|consumption)\b"
_PRICE = (rf"price|cost|{_SPOT}|on\W*demand|pay\W*as|payg", "rate|usd|eur|hour|month")
_NO_PRICE = (
    r"\b(description|code|id|type|frequency|interrupt\w*|savings|per (vcpu|core|gi?b))\b|region$"
)
_OTHER_TERMS = r"reserved|saving|commit|\bcud\b|\d\W*(yr|year)|dedicated|\bemr\b|sql"
_OTHER_SYSTEMS = r"rhel|red hat|sles|suse|ubuntu pro"
_TRAITS = {
    "capacity": (r"^((capacity|term) type|life ?cycle|market|priority|provisioning model)$",),
    "place": (r"^(availability )?zone$", r"^(region code|arm region name)$", "^(region|location)$"),
    "os": (r"^(os|operating system|platform|product description)$",),
    "currency": (r"^currency( code)?$",),
    "period": (r"^unit( of measure)?$",),
}
_PLAIN = {
    "tenancy": "shared",
    "pre installed s/w": "na",
    "capacity status": "used",
    "license model": "no license required",
    "market option": "on demand",
}
"""AWS's price list has a row for each variant of a machine. These values mark the plain one."""


class PriceColumn(NamedTuple):
    """A column of prices, and the nodes that its heading limits it to."""

    number: int
    heading: str = ""
    capacity_type: str = ""
    os: str = ""


@dataclass(frozen=True)
class Layout:
    """The columns of a table, by number."""

    kind: int = 0
    prices: Sequence[PriceColumn] = (PriceColumn(1),)
    traits: dict[str, int] = field(default_factory=dict)
    """Those that give a row's `capacity`, `place`, `os`, `currency` and `period`."""
    required: dict[int, str] = field(default_factory=dict)
    """A row with any other value in one of these is not for a Kubernetes node."""
    has_choice: bool = False
    """Whether further columns look like prices."""


def words(text: str) -> str:
    """Return a heading or a value in lower case, with `camelCase` and `snake_case` split up."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])|_", " ", text).lower()


def capacity_in(text: str) -> str | None:
    """Return the capacity type that the text names, "" for none, or None for other terms."""
    if re.search(_OTHER_TERMS, text := words(text)):
        return None
    return SPOT if re.search(_SPOT, text) else ON_DEMAND if re.search(_ON_DEMAND, text) else ""


def os_in(text: str) -> str | None:
    """Return the `kubernetes.io/os` that the text names, "" for none, or None for a paid Linux."""
    if re.search(_OTHER_SYSTEMS, text := text.lower()):
        return None
    return next((each for each in ("windows", "linux") if each in text), "")


def layout_of(header: Sequence[str], wanted: Sequence[str], where: str) -> Layout | None:
    """Return the layout if the row is a header. `wanted` names the price columns, or is empty.

    Two columns that could price the same node are an InputError.
    """
    headings = list(map(words, header))
    traits = {name: found[0] for name, each in _TRAITS.items() if (found := _find(headings, each))}
    headings = ["" if n in traits.values() else each for n, each in enumerate(headings)]
    if not (kinds := _find(headings, _TYPE)):
        return None
    rest = ["" if n == kinds[0] or re.search(_NO_PRICE, h) else h for n, h in enumerate(headings)]
    numbers = _find(rest, _PRICE)
    if all(re.search(_SPOT, rest[n]) for n in numbers):  # As in `hour,hourSpot`.
        numbers = sorted({*numbers, *_find(rest, _PRICE[1:])})
    if wanted:
        if not set(map(words, wanted)) <= set(headings):
            return None
        numbers = [headings.index(each) for each in dict.fromkeys(map(words, wanted))]
    if not numbers:
        return None
    columns = _price_columns(header, numbers, bool(wanted), where)
    required = {n: _PLAIN[each] for n, each in enumerate(headings) if each in _PLAIN}
    return Layout(kinds[0], columns, traits, required, len(numbers) > 1 and not wanted)


def _price_columns(
    header: Sequence[str], numbers: list[int], are_wanted: bool, where: str
) -> list[PriceColumn]:
    if are_wanted and len(numbers) == 1:
        return [PriceColumn(numbers[0], header[numbers[0]])]
    rivals: dict[tuple[str, str], list[PriceColumn]] = {}
    for number in numbers:
        capacity, os = capacity_in(heading := header[number]), os_in(heading)
        if are_wanted or len(numbers) == 1 or None not in (capacity, os):
            column = PriceColumn(number, heading, capacity or "", os or "")
            rivals.setdefault((capacity or ON_DEMAND, os or "linux"), []).append(column)
    columns, doubtful = list[PriceColumn](), [] if rivals else numbers
    for (capacity, _), found in rivals.items():
        average = [each for each in found if re.search("average|avg", each.heading.lower())]
        chosen = average if capacity == SPOT and average else found
        doubtful = doubtful or [each.number for each in chosen if chosen[1:]]
        columns += chosen
    if doubtful:
        names = " or ".join(repr(header[number]) for number in doubtful)
        raise InputError(f"{where}: the price may be {names}; name one with --price-column")
    if any(each.os == "windows" for each in columns):
        return [each._replace(os=each.os or "linux") for each in columns]
    return columns


def _find(headings: Sequence[str], patterns: Sequence[str]) -> list[int]:
    """Return the columns that match a pattern, trying the patterns in order."""
    found = ([n for n, text in enumerate(headings) if re.search(each, text)] for each in patterns)
    return next(filter(None, found), [])
