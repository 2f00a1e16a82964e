"""Writes plain data as YAML that means the same to kubectl and to YAML 1.1 and 1.2 readers."""

import re
from functools import lru_cache
from typing import Any

import msgspec

_PLAIN = re.compile(
    r"(?!(?i:y|yes|n|no|true|false|on|off|null)\Z)[A-Za-z/](?:[\w./@=,()+-]|:(?=[\w/])| (?=[\w(]))*"
    r"|[0-9]+(?:\.[0-9]+)?(?:[mkMGTP]|[KMGTPE]i)",
    re.A,
)
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_LONGEST_SIMPLE_KEY = 250


def dump_yaml(value: Any) -> str:
    """Return one document in kubectl's block style, for any value that msgspec can encode."""
    lines: list[str] = []
    _write(msgspec.json.decode(msgspec.json.encode(value)), "", "", lines)
    return "".join(lines)


def _write(value: Any, lead: str, indent: str, lines: list[str]) -> None:
    """Append a value's lines. The first starts with `lead`, and the others with `indent`."""
    if not _is_block(value):
        lines.append(f"{lead}{_inline(value)}\n")
    elif type(value) is list:
        for item in value:
            _write(item, f"{lead}- ", f"{indent}  ", lines)
            lead = indent
    else:
        for key, item in value.items():
            key = _string(key)
            head = (
                f"{lead}{key}:" if len(key) <= _LONGEST_SIMPLE_KEY else f"{lead}? {key}\n{indent}:"
            )
            if _is_block(item):
                lines.append(f"{head}\n")
                inner = indent if type(item) is list else f"{indent}  "
                _write(item, inner, inner, lines)
            else:
                lines.append(f"{head} {_inline(item)}\n")
            lead = indent


def _is_block(value: Any) -> bool:
    return type(value) in (dict, list) and bool(value)


def _inline(value: Any) -> str:
    if type(value) is str:
        return _string(value)
    if type(value) is float:
        # YAML 1.1 wants a point and a signed exponent.
        return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")
    return msgspec.json.encode(value).decode()


@lru_cache(maxsize=1 << 14)
def _string(text: str) -> str:
    if _PLAIN.fullmatch(text):
        return text
    quoted = msgspec.json.encode(text).decode()
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
