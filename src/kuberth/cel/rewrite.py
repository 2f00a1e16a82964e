"""Rewrites a checked expression so that it counts its own cost, and finds what it reads.

The engine counts iterations and nothing else, yet forty steps can double a string to a terabyte. A
value can only outgrow the expression's text through a variable that is read more than once, or
through a few functions. So each of those first calls back to the `Meter`, which charges for the
size of what it touches. Functions written in Python are called through the `Meter` too.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from kuberth.cel import syntax
from kuberth.cel.environment import Environment, Path
from kuberth.cel.overloads import Overload
from kuberth.cel.syntax import call, constant, every, fields, first, listed, message

_ACCUMULATOR = b"@result"
_INDEXING = (b"_[_]", b"_[?_]", b"_?._")
_BIND = b"#unused"
"""`cel.bind` is a loop over nothing, with this for its item."""
_DYN, _BOOL = 1, (3, 1)
_GROWING = (b"format", b"strings.quote")
CONVERTED = ("uint", "duration", "timestamp")
"""Results that Python cannot hand to the engine as they are."""
# The fields of a comprehension.
_ITEM, _RANGE, _TOTAL, _START, _CONDITION, _STEP, _RESULT = range(1, 8)


class LookupCall(NamedTuple):
    """One place where an expression calls a `Lookup`."""

    name: str
    key: str | None
    """None if the expression computes it."""
    is_on_variable: bool
    """Whether the receiver is the bare variable, which then does not count as read."""


class Rewrite:
    """Takes a serialized CheckedExpr, and gives the metered ParsedExpr as `serialized`."""

    def __init__(
        self, checked: bytes, environment: Environment, overloads: Mapping[str, Overload]
    ) -> None:
        self._environment, self._overloads = environment, overloads
        self.paths: list[Path] = []
        """The parts of the variables that the expression reads."""
        self.lookups: list[LookupCall] = []
        self.searches: list[str] = []
        """The literal patterns of `find` and `findAll`."""
        tree = first(checked, 2)
        self._chosen = {first(e, 1, 0): every(first(e, 2), 3) for e in every(tree, 2)}
        types = {first(entry, 1, 0): first(entry, 2) for entry in every(tree, 3)}
        self._aliases: dict[bytes, Path] = {}
        root = self._expr(first(tree, 4), frozenset())
        result = types.get(first(first(tree, 4), syntax.ID), b"")
        self.may_be_boolean = any(part == _BOOL or part[0] == _DYN for part in fields(result))
        # cel-go hands its caller what an optional holds, so one that holds true is true.
        if b"optional_type" in result:
            root = syntax.method(root, "value")
        parsed = message([(2, root)])
        self.serialized = message([(1, b"type.googleapis.com/cel.expr.ParsedExpr"), (2, parsed)])

    def _expr(self, expr: bytes, bound: frozenset[bytes]) -> bytes:
        """Rewrite one node. `bound` holds the names that the loops around it define."""

        def inner(part: bytes) -> bytes:
            return self._expr(part, bound)

        if (path := self._path(expr, bound)) is not None:
            self.paths.append(path)
            return _after(call("@read", constant(len(self.paths) - 1)), self._opened(expr, bound))
        kind, body = next(part for part in fields(expr) if part[0] != syntax.ID)
        match kind:
            case syntax.NAME if first(body, 1) in bound - {_ACCUMULATOR}:
                return _after(_weighing(expr), expr)
            case syntax.CALL:
                return self._call(body, self._chosen.get(first(expr, syntax.ID, 0), []), bound)
            case syntax.SELECT | syntax.LIST:
                body = _changed(body, [1], inner)
            case syntax.STRUCT:
                body = _changed(body, [2], lambda entry: _changed(entry, [3, 4], inner))
            case syntax.LOOP:
                outer = self._aliases
                body = self._loop(body, bound)
                self._aliases = outer
        return message([(kind, body)])

    def _loop(self, body: bytes, bound: frozenset[bytes]) -> bytes:
        item, total = first(body, _ITEM), first(body, _TOTAL)
        if item == _BIND and (path := self._path(first(body, _START), bound)):
            # A name for a part of a variable reads only what is looked up through it.
            body = _changed(body, [_START], lambda start: self._opened(start, bound))
            self._aliases = self._aliases | {total: path}
            return _changed(body, [_RESULT], lambda part: self._expr(part, bound | {total}))
        body = _changed(body, [_RANGE, _START], lambda part: self._expr(part, bound))
        self._aliases = {k: path for k, path in self._aliases.items() if k not in (item, total)}
        bound |= {item, total}
        turn = _turn(len(first(body, _STEP)), first(body, _START), first(body, _TOTAL))
        body = _changed(body, [_CONDITION, _STEP, _RESULT], lambda part: self._expr(part, bound))
        return _changed(body, [_CONDITION], lambda condition: call("_&&_", turn, condition))

    def _call(self, body: bytes, chosen: list[bytes], bound: frozenset[bytes]) -> bytes:
        function, written = first(body, 2), [*every(body, 1), *every(body, 3)]
        for index, lookup in enumerate(self._environment.lookups):
            if function == lookup.name.encode():
                is_bare = self._path(written[0], bound) == (lookup.variable,)
                self.lookups.append(LookupCall(lookup.name, syntax.text_of(written[1]), is_bare))
                args = [self._expr(each, bound) for each in reversed(written[is_bare:])]
                return call("@lookup", constant(index), listed(*args))
        if function in _INDEXING and self._is_open(written[0], bound):
            return _or_empty(function, *(self._expr(each, bound) for each in written))
        if function in (b"optional.unwrap", b"unwrapOpt"):
            return _unwrapped(self._expr(written[0], bound))
        if function in (b"find", b"findAll") and (pattern := syntax.text_of(written[1])):
            self.searches.append(pattern)
        ours = [self._overloads.get(each.decode()) for each in chosen]
        if not ours or not all(each and each.run for each in ours):
            body = _changed(body, [1, 3], lambda part: self._expr(part, bound))
            native = message([(syntax.CALL, body)])
            return call("@made", native) if function in _GROWING else native
        args = [self._expr(each, bound) for each in written]
        result = call("@call", constant(b" ".join(chosen).decode()), listed(*args))
        match list({each.result for each in ours if each}):
            case [only] if only in CONVERTED:
                return call(only, result)
            case [only] if only.startswith("optional_type"):
                return call("_[?_]", result, constant(0))
        return result

    def _is_open(self, expr: bytes, bound: frozenset[bytes]) -> bool:
        return self._path(expr, bound) in self._environment.open_maps

    def _opened(self, expr: bytes, bound: frozenset[bytes]) -> bytes:
        """Rewrite a chain of fixed keys, so that those which an open map lacks give empty maps."""
        if not self._environment.open_maps:
            return expr
        if select := first(expr, syntax.SELECT):
            operand, key, is_test = first(select, 1), first(select, 2), first(select, 3, 0)
            if not is_test and self._is_open(operand, bound):
                return _or_empty(_INDEXING[0], operand, constant(key.decode()))
            kind, body, operands = syntax.SELECT, select, 1
        elif body := first(expr, syntax.CALL):
            if first(body, 2) in _INDEXING and self._is_open(first(body, 3), bound):
                return _or_empty(first(body, 2), *every(body, 3))
            kind, operands = syntax.CALL, 3
        else:
            return expr
        return message([(kind, _changed(body, [operands], lambda part: self._opened(part, bound)))])

    def _path(self, expr: bytes, bound: frozenset[bytes]) -> Path | None:
        """The variable and keys, if the node does no more than look up fixed keys in a variable."""
        if name := first(first(expr, syntax.NAME), 1):
            is_variable = name.decode() in self._environment.variables and name not in bound
            return (name.decode(),) if is_variable else self._aliases.get(name)
        if select := first(expr, syntax.SELECT):
            operand, key = first(select, 1), first(select, 2).decode()
        elif first(lookup := first(expr, syntax.CALL), 2) in _INDEXING:
            operand, index = every(lookup, 3)
            key = syntax.text_of(index)
        elif first(lookup, 2) == b"@in":
            index, operand = every(lookup, 3)
            key = syntax.text_of(index)
        else:
            return None
        return (
            None if key is None or (above := self._path(operand, bound)) is None else (*above, key)
        )


def _changed(body: bytes, numbers: Collection[int], change: Callable[[bytes], bytes]) -> bytes:
    """Apply `change` to the fields of a message that have these numbers."""
    return message((n, change(value) if n in numbers else value) for n, value in fields(body))


def _or_empty(function: bytes, operand: bytes, key: bytes) -> bytes:
    """Build the lookup that `function` stands for, with an empty map for a missing key."""
    found = syntax.method(call("_[?_]", operand, key), "orValue", message([(syntax.STRUCT, b"")]))
    return found if function == _INDEXING[0] else call("optional.of", found)


def _after(payment: bytes, read: bytes) -> bytes:
    """Build an expression that evaluates `payment` first, and then gives `read`."""
    return call("_?_:_", payment, read, read)


def _weighing(variable: bytes) -> bytes:
    """Build the charge for reading a loop's variable.

    An optional cannot be passed to Python, so it is opened. If that fails too, `@guess` charges the
    most that the value could weigh.
    """
    plain, opened = (call("@weigh", listed(variable, unwrap=each)) for each in (False, True))
    return call("_||_", plain, call("_||_", opened, call("@guess")))


def _turn(size: int, start: bytes, total: bytes) -> bytes:
    """Build the charge for one turn of a loop, on which the engine copies the list so far."""
    is_list = total == _ACCUMULATOR and first(start, syntax.LIST, None) is not None
    return call(
        "@turn", constant(size), call("size", syntax.name(total)) if is_list else constant(0)
    )


def _unwrapped(optionals: bytes) -> bytes:
    """Build the loop that stands for `optional.unwrap`, which the engine lacks."""
    item, total = syntax.name(b"@item"), syntax.name(_ACCUMULATOR)
    parts = {
        _ITEM: b"@item",
        _RANGE: optionals,
        _TOTAL: _ACCUMULATOR,
        _START: listed(),
        _CONDITION: _turn(0, listed(), _ACCUMULATOR),
        _STEP: call("_+_", total, listed(item, unwrap=True)),
        _RESULT: total,
    }
    return message([(syntax.LOOP, message(parts.items()))])
