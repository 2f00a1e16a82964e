"""Compiles and evaluates one expression on the CEL engine.

Two of the engine's environments take part. The checker knows the declared functions, and checks
the expression as written. The runner knows only the `Meter`'s callbacks, and runs its `Rewrite`.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from cel_expr_python import cel

from kuberth.cel.environment import COST_LIMIT, TOO_COSTLY, CompileError, Environment
from kuberth.cel.library import OVERLOADS, regex
from kuberth.cel.meter import Meter
from kuberth.cel.overloads import Overload
from kuberth.cel.rewrite import Rewrite

_T = cel.Type
_CALLBACKS = {
    "read": (_T.BOOL, [_T.INT]),
    "weigh": (_T.BOOL, [_T.LIST]),
    "guess": (_T.BOOL, []),
    "turn": (_T.BOOL, [_T.INT, _T.INT]),
    "made": (_T.STRING, [_T.STRING]),
    "lookup": (_T.DYN, [_T.INT, _T.LIST]),
    "call": (_T.DYN, [_T.STRING, _T.LIST]),
}
_meter: ContextVar[Meter] = ContextVar("meter")


class Result(NamedTuple):
    """What one evaluation came to."""

    value: bool | None
    """None if it failed, or gave something that is not a boolean."""
    error: str
    """Why `value` is None, in one line. Otherwise empty."""
    cost: int


class Program:
    """A compiled expression that should give a boolean. `Environment.compile` makes it."""

    def __init__(self, environment: Environment, expression: str) -> None:
        self._environment = environment
        try:
            checked = _checker(environment).compile(expression).serialize()
            rewrite = Rewrite(checked, environment, _overloads(environment))
        except RuntimeError as error:
            raise CompileError(_tidy(error)) from None
        try:
            self._compiled = _runner(environment).deserialize(rewrite.serialized)
        except RuntimeError:
            raise CompileError("it is nested too deeply") from None
        try:
            for pattern in rewrite.searches:
                regex.matches("", pattern)
        except ValueError as error:
            raise CompileError(str(error)) from None
        self.paths = rewrite.paths
        """The parts of the variables that it can read, each starting with the variable's name.
        Data outside them cannot change the value, so a caller may leave it out.
        """
        self.may_be_boolean = rewrite.may_be_boolean
        """False if the checker knows that it gives another type."""
        self.lookups = rewrite.lookups
        """Its calls of the environment's lookups."""

    def evaluate(
        self, variables: Mapping[str, Any], limit: int = COST_LIMIT, context: object = None
    ) -> Result:
        """Run the expression. A failure is in the result, and is not raised.

        `variables` holds data as JSON would give it, and the values that `library.quantities`
        and `library.versions` make. `context` is handed to the lookups.
        """
        environment = self._environment
        meter = Meter(
            _overloads(environment), environment.lookups, self.paths, variables, context, limit
        )
        _meter.set(meter)
        found = self._value_or_error(variables)
        if meter.spent > limit:
            return Result(None, TOO_COSTLY, meter.spent)
        if isinstance(found, str):
            return Result(None, found, meter.spent)
        return Result(found, "", meter.spent)

    def _value_or_error(self, variables: Mapping[str, Any]) -> bool | str:
        try:
            result = self._compiled.eval(data=dict(variables))
            kind = result.type()
        except RuntimeError as error:
            return TOO_COSTLY if "Iteration budget" in str(error) else _tidy(error)
        if kind == _T.BOOL:
            return bool(result.value())
        return _tidy(result.value()) if kind == _T.ERROR else "it is neither true nor false"


@cache
def _overloads(environment: Environment) -> dict[str, Overload]:
    """Every function that the environment adds to CEL's own, by signature."""
    lookups = (Overload("dyn", each.name, "string", each.result) for each in environment.lookups)
    return {each.signature: each for each in (*OVERLOADS, *environment.functions, *lookups)}


@cache
def _checker(environment: Environment) -> Any:
    ordered = sorted(_overloads(environment).values(), key=lambda each: each.name)
    functions = [
        {
            "name": name,
            "overloads": [
                {"id": each.signature, "signature": each.signature, "return": each.result}
                for each in overloads
            ],
        }
        for name, overloads in groupby(ordered, lambda each: each.name)
    ]
    extensions = ["optional", "bindings"] if environment.has_bind else ["optional"]
    config = {
        "extensions": [{"name": name} for name in extensions],
        "stdlib": {"exclude_functions": [{"name": "string"}, {"name": "matches"}]},
        "variables": [{"name": name, "type": kind} for name, kind in environment.variables.items()],
        "functions": functions,
    }
    return cel.NewEnv(config=cel.NewEnvConfigFromYaml(json.dumps(config)))


@cache
def _runner(environment: Environment) -> Any:
    def callback(name: str) -> Callable[..., Any]:
        return lambda *args: getattr(_meter.get(), name)(*args)

    functions = [
        cel.FunctionDecl(f"@{name}", [cel.Overload(name, result, parameters, impl=callback(name))])
        for name, (result, parameters) in _CALLBACKS.items()
    ]
    config = cel.NewEnvConfigFromYaml("extensions: [{name: optional}, {name: strings}]")
    variables = dict.fromkeys(environment.variables, _T.DYN)
    return cel.NewEnv(config=config, variables=variables, functions=functions)


def _tidy(error: object) -> str:
    """The first line, without the engine's status codes."""
    line = str(error).partition("\n")[0]
    return re.sub(r"^([A-Z_]+: |ValueError: )+| \[[A-Z_]+\]$", "", line)[:300]
