"""One expression, compiled. An environment checks its types, and another runs its rewrite."""

import json
import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from itertools import groupby
from typing import Any

from cel_expr_python import cel

from kuberth.ocm.cel import regex
from kuberth.ocm.cel.allowance import TOO_COSTLY
from kuberth.ocm.cel.library import OVERLOADS
from kuberth.ocm.cel.meter import Meter
from kuberth.ocm.cel.rewrite import VARIABLE, Rewrite

_T = cel.Type
_VARIABLES = {VARIABLE: _T.Map(_T.STRING, _T.DYN)}
_CALLBACKS = {
    "read": (_T.BOOL, [_T.INT]),
    "weigh": (_T.BOOL, [_T.LIST]),
    "guess": (_T.BOOL, []),
    "turn": (_T.BOOL, [_T.INT, _T.INT]),
    "made": (_T.STRING, [_T.STRING]),
    "scores": (_T.DYN, [_T.LIST]),
    "call": (_T.DYN, [_T.STRING, _T.LIST]),
}
_meter: ContextVar[Meter] = ContextVar("meter")


class Program:
    def __init__(self, expression: str) -> None:
        """Raises ValueError if its syntax or its types are wrong."""
        try:
            rewrite = Rewrite(_checker().compile(expression).serialize())
        except RuntimeError as error:
            raise ValueError(_tidy(error)) from None
        try:
            self._compiled = _runner().deserialize(rewrite.serialized)
        except RuntimeError:
            raise ValueError("it is nested too deeply") from None
        for pattern in rewrite.searches:
            regex.matches("", pattern)
        self.paths, self.scores = rewrite.paths, rewrite.scores

    def run(self, cluster: dict[str, Any], scores: dict[str, Any], limit: int) -> tuple[str, int]:
        """Why the cluster does not match, which is empty if it does, and what that has cost."""
        _meter.set(meter := Meter(self.paths, cluster, scores, limit))
        outcome = self._outcome(cluster)
        return TOO_COSTLY if meter.spent > limit else outcome, meter.spent

    def _outcome(self, cluster: dict[str, Any]) -> str:
        try:
            result = self._compiled.eval(data={VARIABLE: cluster})
            kind = result.type()
        except RuntimeError as error:
            return TOO_COSTLY if "Iteration budget" in str(error) else _tidy(error)
        if kind == _T.BOOL:
            return "" if result.value() else "it is false"
        return _tidy(result.value()) if kind == _T.ERROR else "it is neither true nor false"


@cache
def _checker() -> Any:
    by_name = groupby(sorted(OVERLOADS.values(), key=lambda o: o.name), lambda o: o.name)
    functions = [
        {
            "name": name,
            "overloads": [
                {"id": each.signature, "signature": each.signature, "return": each.result}
                for each in overloads
            ],
        }
        for name, overloads in by_name
    ]
    config = {
        "extensions": [{"name": "optional"}],
        "stdlib": {"exclude_functions": [{"name": "string"}, {"name": "matches"}]},
        "functions": functions,
    }
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(json.dumps(config)), variables=_VARIABLES)


@cache
def _runner() -> Any:
    def callback(name: str) -> Callable[..., Any]:
        return lambda *args: getattr(_meter.get(), name)(*args)

    functions = [
        cel.FunctionDecl(f"@{name}", [cel.Overload(name, result, parameters, impl=callback(name))])
        for name, (result, parameters) in _CALLBACKS.items()
    ]
    config = cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: strings}]")
    return cel.NewEnv(config=config, variables=_VARIABLES, functions=functions)


def _tidy(error: object) -> str:
    """The first line, without the engine's status codes."""
    line = str(error).partition("\n")[0]
    return re.sub(r"^([A-Z_]+: |ValueError: )+| \[[A-Z_]+\]$", "", line)[:300]
