"""Regular expressions, on the engine's RE2, which has Go's syntax and never backtracks."""

import math
import re
from functools import cache
from itertools import count
from typing import Any

from cel_expr_python import cel

from kuberth.cel.overloads import Overload

_MOST_REPEATS = 1000
_UNICODE_CLASS = 20_000


@cache
def _compiled(expression: str) -> Any:
    config = cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: regex}]")
    variables = dict.fromkeys(("text", "pattern", "marked"), cel.Type.STRING)
    return cel.NewEnv(config=config, variables=variables).compile(expression)


def _run(expression: str, **data: str) -> Any:
    result = _compiled(expression).eval(data=data)
    if result.type() == cel.Type.ERROR:
        raise ValueError(result.value())
    return result.value()


def matches(text: str, pattern: str) -> bool:
    """Whether the pattern matches anywhere in the text. Raises ValueError for a bad pattern."""
    return bool(_run("text.matches(pattern)", text=text, pattern=pattern))


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    """The engine's own extraction drops empty matches and prefers groups, so mark each match."""
    used = set(text)
    mark = next(each for each in map(chr, count(0xE000)) if each not in used)
    expression = "regex.replace(text, pattern, marked)"
    whole = _run(expression, text=text, pattern=pattern, marked=rf"{mark}\0{mark}")
    found: list[str] = whole.split(mark)[1::2]
    return found if most < 0 else found[:most]


def _find(text: str, pattern: str) -> str:
    return "".join(_find_all(text, pattern, 1))


def _match_cost(text: str, pattern: str) -> int:
    """Compiling goes by the pattern's size once it is written out, and matching by both sizes."""
    counts = re.findall(r"(\)?)\{(?:\d*,)?(\d{1,4}),?\}", pattern)[:_MOST_REPEATS]
    outer = math.prod(int(times) or 1 for group, times in counts if group)
    inner = max([1, *(int(times) for group, times in counts if not group)])
    repeats = min(outer * inner, _MOST_REPEATS)
    size = (len(pattern) + _UNICODE_CLASS * pattern.lower().count(r"\p")) * repeats
    return size // 10 + (len(pattern) + 4 * repeats) * len(text) // 40


def _find_cost(text: str, pattern: str, *_: int) -> int:
    """Each search may run on to the end of the text."""
    return _match_cost(text, pattern) + len(text) ** 2 // 1000


OVERLOADS = [
    Overload("", "matches", "string,string", "bool", matches, _match_cost),
    Overload("string", "matches", "string", "bool", matches, _match_cost),
    Overload("string", "find", "string", "string", _find, _find_cost),
    Overload("string", "findAll", "string", "list<string>", _find_all, _find_cost),
    Overload("string", "findAll", "string,int", "list<string>", _find_all, _find_cost),
]
