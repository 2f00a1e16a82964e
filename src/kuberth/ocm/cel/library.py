"""Every function that OCM adds to CEL's standard ones."""

from kuberth.ocm.cel import formats, lists, networks, quantities, regex, strings, urls, versions
from kuberth.ocm.cel.overloads import Overload

_MODULES = (formats, lists, networks, quantities, regex, strings, urls, versions)

# The rewriter deals with these itself.
_REWRITTEN = (
    Overload("dyn", "scores", "string", "list<dyn>"),
    Overload("", "optional.unwrap", "list<optional_type<~A>>", "list<~A>"),
    Overload("list<optional_type<~A>>", "unwrapOpt", "", "list<~A>"),
)

OVERLOADS: dict[str, Overload] = {
    each.signature: each
    for each in (*(each for module in _MODULES for each in module.OVERLOADS), *_REWRITTEN)
}
