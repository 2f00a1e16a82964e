"""OCM's CEL environment: the variable `managedCluster`, its `scores`, and `parseJSON`."""

import json
import math
from typing import TYPE_CHECKING, Any, NamedTuple

from kuberth.cel.environment import Environment, Lookup, NotInstalledError, Path
from kuberth.cel.overloads import Overload
from kuberth.objects.errors import InputError
from kuberth.ocm.placement import Placement

if TYPE_CHECKING:
    from kuberth.cel.program import Program

_VARIABLE = "managedCluster"


class _ScoresContext(NamedTuple):
    cluster: dict[str, Any]
    scores: dict[str, Any]


def _scores(context: _ScoresContext, name: str, *receiver: Any) -> Any:
    if receiver and receiver[0]["metadata"]["name"] != context.cluster["metadata"]["name"]:
        raise ValueError("only the cluster's own scores can be read")
    if name not in context.scores:
        raise ValueError(f"there is no AddOnPlacementScore {name}")
    return context.scores[name]


def _number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text[:40]} is not a JSON number")
    return value


def _parse_json(text: str) -> Any:
    return json.loads(text, parse_int=_number, parse_float=_number, parse_constant=_number)


_ENVIRONMENT = Environment(
    variables={_VARIABLE: "map<string,dyn>"},
    functions=[Overload("string", "parseJSON", "", "dyn", _parse_json)],
    lookups=[Lookup(_VARIABLE, "scores", "list<dyn>", _scores)],
)


def compile_selector(text: str, placement: Placement) -> "Program":
    """Compile one of a Placement's `celExpressions`.

    Raises CompileError, or an InputError that names the Placement if CEL is not installed.
    """
    try:
        return _ENVIRONMENT.compile(text)
    except NotInstalledError as error:
        raise InputError(f"{placement.describe()}: celSelector needs {error}") from None


def paths_read(program: "Program") -> frozenset[Path]:
    """The parts of a ManagedCluster that the program's answer can depend on."""
    paths = {path[1:] for path in program.paths}
    if not all(each.is_on_variable for each in program.lookups):
        paths.add(("metadata", "name"))  # `_scores` compares it with the receiver's.
    return frozenset(paths)


def scores_read(program: "Program") -> frozenset[str | None]:
    """The AddOnPlacementScores that the program names. None stands for a name that it computes."""
    return frozenset(each.key for each in program.lookups)


def evaluate(
    program: "Program", cluster: dict[str, Any], scores: dict[str, Any], limit: int
) -> tuple[str, int]:
    """Return why the cluster does not match, or "" if it does, and what the evaluation cost."""
    value, error, cost = program.evaluate(
        {_VARIABLE: cluster}, limit, _ScoresContext(cluster, scores)
    )
    return "it is false" if value is False else error, cost
