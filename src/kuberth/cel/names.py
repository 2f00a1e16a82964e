"""Kubernetes' rules for names and labels.

Each function returns what is wrong with a text, as a phrase such as "must not be empty", or "" if
the text is valid.
"""

import re
from functools import lru_cache

_LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_VALUE = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"
_ENDS = "and start and end with a letter or a digit"


def _rule(text: str, pattern: str, longest: int, wanted: str) -> str:
    if len(text) > longest:
        return f"must have at most {longest} characters"
    return "" if re.fullmatch(pattern, text) else f"must hold only {wanted}"


def dns_label(text: str) -> str:
    return _rule(text, _LABEL, 63, f"lower-case letters, digits and '-', {_ENDS}")


def dns_1035_label(text: str) -> str:
    return dns_label(text) or ("must start with a letter" if text[0].isdigit() else "")


def dns_subdomain(text: str) -> str:
    wanted = f"lower-case letters, digits, '-' and '.', {_ENDS}"
    return _rule(text, rf"{_LABEL}(\.{_LABEL})*", 253, wanted)


@lru_cache(maxsize=256)
def label_value(text: str) -> str:
    return _rule(text, f"({_VALUE})?", 63, f"letters, digits, '-', '_' and '.', {_ENDS}")


def label_key(text: str) -> str:
    prefix, slash, name = text.rpartition("/")
    if slash and (problem := dns_subdomain(prefix)):
        return f"has a prefix that {problem}"
    return label_value(name) if name else "must not be empty"
