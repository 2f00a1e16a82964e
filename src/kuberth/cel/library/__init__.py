"""The functions that Kubernetes adds to CEL's standard ones, one library to a file."""

from kuberth.cel.library import formats, lists, networks, quantities, regex, strings, urls, versions
from kuberth.cel.overloads import Overload

_MODULES = (formats, lists, networks, quantities, regex, strings, urls, versions)

OVERLOADS = (
    *(each for module in _MODULES for each in module.OVERLOADS),
    # These two have no `run`: the rewrite turns them into loops.
    Overload("", "optional.unwrap", "list<optional_type<~A>>", "list<~A>"),
    Overload("list<optional_type<~A>>", "unwrapOpt", "", "list<~A>"),
)
