"""What an expression may name, and how it is compiled. This works without the CEL engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from kuberth.cel.overloads import Overload

if TYPE_CHECKING:
    from kuberth.cel.program import Program

COST_LIMIT = 1_000_000
"""The default limit for one evaluation. Costs are our own estimate, and not cel-go's."""
TOO_COSTLY = "it is too costly"
"""The error of an evaluation that passed its limit."""

WHERE_IT_RUNS = "which has builds only up to Python 3.14, and none for Alpine"

Path = tuple[str, ...]
"""The keys that lead to a part of some nested maps."""


class CompileError(ValueError):
    """An expression has wrong syntax or types. The message is one line, for its author."""


class NotInstalledError(Exception):
    """cel-expr-python cannot be imported, so nothing compiles. The message names the package."""


class Lookup(NamedTuple):
    """A method `variable.name(key)`, which fetches data that is not part of the variable."""

    variable: str
    name: str
    result: str
    """The CEL type that it returns."""
    run: Callable[..., Any]
    """Called with the evaluation's `context` and the key. If the method is called on anything but
    the bare variable, that receiver comes third. Raise ValueError to fail.
    """


@dataclass(frozen=True, eq=False)
class Environment:
    """The variables and functions that expressions may use, beside Kubernetes' libraries.

    Make one for each kind of selector and keep it, since the engine is set up once for each.
    """

    variables: Mapping[str, str]
    """The CEL type of each variable, such as `map<string,dyn>`."""
    functions: Sequence[Overload] = ()
    lookups: Sequence[Lookup] = ()
    has_bind: bool = False
    """Whether expressions may use `cel.bind`."""
    open_maps: Sequence[Path] = ()
    """The maps in the variables in which a missing key gives an empty map, and no error."""

    def compile(self, expression: str) -> "Program":
        """Parse and type-check an expression. Raises CompileError or NotInstalledError."""
        try:
            from kuberth.cel.program import Program
        except ImportError as error:
            is_absent = isinstance(error, ModuleNotFoundError)
            why = WHERE_IT_RUNS if is_absent else f"which cannot be loaded: {error}"
            raise NotInstalledError(f"the package cel-expr-python, {why}") from None
        return Program(self, expression)
