"""Kubernetes' named formats."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

from kuberth.cel import names
from kuberth.cel.library.urls import request_target
from kuberth.cel.overloads import Opaque, Overload, opaque, succeeds, whole_match

Rule = Callable[[str], str]

_FORMAT = "kubernetes.NamedFormat"
_UUID = "(?i)" + "-?".join(f"[0-9a-f]{{{size}}}" for size in (8, 4, 4, 4, 12))
_BASE64 = r"(?!$)([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"
_TIME = r"(?i)(.{10})t([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)"


def _prefix(rule: Rule) -> Rule:
    """A generated name adds to it, so it may end in a dash."""
    return lambda text: rule(text[:-2] + "a" if len(text) > 1 and text[-1] == "-" else text)


def _date(text: str) -> date:
    return date.fromisoformat(whole_match(r"\d{4}-\d\d-\d\d", text, "a date")[0])


def _date_time(text: str) -> date:
    return _date(whole_match(_TIME, text, "a time")[1])


def _rule(test: Callable[[str], object], problem: str) -> Rule:
    return lambda text: "" if test(text) else problem


_DNS_RULES: dict[str, Rule] = {
    "dns1123Label": names.dns_label,
    "dns1123Subdomain": names.dns_subdomain,
    "dns1035Label": names.dns_1035_label,
}
_RULES: dict[str, Rule] = {
    **_DNS_RULES,
    **{f"{name}Prefix": _prefix(rule) for name, rule in _DNS_RULES.items()},
    "qualifiedName": names.label_key,
    "labelValue": names.label_value,
    "uri": _rule(succeeds(request_target), "invalid URI"),
    "uuid": _rule(partial(re.fullmatch, _UUID), "invalid UUID"),
    "byte": _rule(partial(re.fullmatch, _BASE64), "invalid base64"),
    "date": _rule(succeeds(_date), "invalid date"),
    "datetime": _rule(succeeds(_date_time), "invalid datetime"),
}


def _named(name: str) -> list[Opaque]:
    return [opaque(_FORMAT, name)] if name in _RULES else []


def _validate(named: Opaque, text: str) -> list[list[str]]:
    problem = _RULES[named["text"]](text)
    return [[problem]] if problem else []


OVERLOADS = [
    *(Overload("", f"format.{n}", "", _FORMAT, partial(opaque, _FORMAT, n)) for n in _RULES),
    Overload("", "format.named", "string", f"optional_type<{_FORMAT}>", _named),
    Overload(_FORMAT, "validate", "string", "optional_type<list<string>>", _validate),
]
