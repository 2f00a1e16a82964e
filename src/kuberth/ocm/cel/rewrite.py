"""Rewrites a checked expression so that it pays as it goes, and finds what it reads.

The engine counts iterations and nothing else, yet forty steps can double a string to a terabyte.
A value can only outgrow the expression's text through a variable that is read more than once, or
through a few functions. So those pay for the size of what they touch, by calling back to a Meter.
"""

from collections.abc import Callable, Collection

from kuberth.ocm.cel import wire
from kuberth.ocm.cel.document import Path
from kuberth.ocm.cel.library import OVERLOADS
from kuberth.ocm.cel.wire import call, constant, every, fields, first, listed, message

VARIABLE = "managedCluster"

_ACCUMULATOR = b"@result"
_LOOKUPS = (b"_[_]", b"_[?_]", b"_?._")
_GROWING = (b"format", b"strings.quote")
CONVERTED = ("uint", "duration", "timestamp")
"""Results that Python cannot hand to the engine as they are."""
# The fields of a comprehension.
_ITEM, _RANGE, _TOTAL, _START, _CONDITION, _STEP, _RESULT = range(1, 8)


class Rewrite:
    def __init__(self, checked: bytes) -> None:
        self.paths: list[Path] = []
        """The parts of the cluster that it reads."""
        self.scores: set[str | None] = set()
        """The AddOnPlacementScores that it names. None stands for a name that it computes."""
        self.searches: list[str] = []
        """The literal patterns of `find` and `findAll`."""
        tree = first(checked, 2)
        self._overloads = {first(e, 1, 0): every(first(e, 2), 3) for e in every(tree, 2)}
        types = {first(entry, 1, 0): first(entry, 2) for entry in every(tree, 3)}
        root = self._expr(first(tree, 4), frozenset())
        # Upstream counts an optional that holds true as true.
        if b"optional_type" in types.get(first(first(tree, 4), wire.ID), b""):
            root = wire.method(root, "value")
        parsed = message([(2, root)])
        self.serialized = message([(1, b"type.googleapis.com/cel.expr.ParsedExpr"), (2, parsed)])

    def _expr(self, expr: bytes, bound: frozenset[bytes]) -> bytes:
        def inner(part: bytes) -> bytes:
            return self._expr(part, bound)

        if (path := _path(expr, bound)) is not None:
            self.paths.append(path)
            return _after(call("@read", constant(len(self.paths) - 1)), expr)
        kind, body = next(part for part in fields(expr) if part[0] != wire.ID)
        match kind:
            case wire.NAME if first(body, 1) in bound - {_ACCUMULATOR}:
                return _after(_weighing(expr), expr)
            case wire.CALL:
                return self._call(body, self._overloads.get(first(expr, wire.ID, 0), []), bound)
            case wire.SELECT | wire.LIST:
                body = _changed(body, [1], inner)
            case wire.STRUCT:
                body = _changed(body, [2], lambda entry: _changed(entry, [3, 4], inner))
            case wire.LOOP:
                body = self._loop(_changed(body, [_RANGE, _START], inner), bound)
        return message([(kind, body)])

    def _loop(self, body: bytes, bound: frozenset[bytes]) -> bytes:
        bound |= {first(body, _ITEM), first(body, _TOTAL)}
        turn = _turn(len(first(body, _STEP)), first(body, _START), first(body, _TOTAL))
        body = _changed(body, [_CONDITION, _STEP, _RESULT], lambda part: self._expr(part, bound))
        return _changed(body, [_CONDITION], lambda condition: call("_&&_", turn, condition))

    def _call(self, body: bytes, chosen: list[bytes], bound: frozenset[bytes]) -> bytes:
        function, written = first(body, 2), [*every(body, 1), *every(body, 3)]
        if function == b"scores":
            self.scores.add(wire.text_of(written[1]))
            is_own = _path(written[0], bound) == ()
            self.paths += [] if is_own else [("metadata", "name")]
            args = [self._expr(each, bound) for each in reversed(written[is_own:])]
            return call("@scores", listed(*args))
        if function in (b"optional.unwrap", b"unwrapOpt"):
            return _unwrapped(self._expr(written[0], bound))
        if function in (b"find", b"findAll") and (pattern := wire.text_of(written[1])):
            self.searches.append(pattern)
        ours = [OVERLOADS.get(each.decode()) for each in chosen]
        if not ours or not all(each and each.run for each in ours):
            body = _changed(body, [1, 3], lambda part: self._expr(part, bound))
            native = message([(wire.CALL, body)])
            return call("@made", native) if function in _GROWING else native
        args = [self._expr(each, bound) for each in written]
        result = call("@call", constant(b" ".join(chosen).decode()), listed(*args))
        match list({each.result for each in ours if each}):
            case [only] if only in CONVERTED:
                return call(only, result)
            case [only] if only.startswith("optional_type"):
                return call("_[?_]", result, constant(0))
        return result


def _path(expr: bytes, bound: frozenset[bytes]) -> Path | None:
    """The keys, if it does no more than look up fixed keys in the cluster."""
    if name := first(first(expr, wire.NAME), 1):
        return () if name == VARIABLE.encode() and name not in bound else None
    if select := first(expr, wire.SELECT):
        operand, key = first(select, 1), first(select, 2).decode()
    elif first(lookup := first(expr, wire.CALL), 2) in _LOOKUPS:
        operand, index = every(lookup, 3)
        key = wire.text_of(index)
    elif first(lookup, 2) == b"@in":
        index, operand = every(lookup, 3)
        key = wire.text_of(index)
    else:
        return None
    return None if key is None or (above := _path(operand, bound)) is None else (*above, key)


def _changed(body: bytes, numbers: Collection[int], change: Callable[[bytes], bytes]) -> bytes:
    return message((n, change(value) if n in numbers else value) for n, value in fields(body))


def _after(payment: bytes, read: bytes) -> bytes:
    return call("_?_:_", payment, read, read)


def _weighing(variable: bytes) -> bytes:
    """Python cannot be shown an optional, so open it, or else pay the most that it could weigh."""
    plain, opened = (call("@weigh", listed(variable, unwrap=each)) for each in (False, True))
    return call("_||_", plain, call("_||_", opened, call("@guess")))


def _turn(size: int, start: bytes, total: bytes) -> bytes:
    """The engine copies the list that a loop builds on each turn."""
    is_list = total == _ACCUMULATOR and first(start, wire.LIST, None) is not None
    return call("@turn", constant(size), call("size", wire.name(total)) if is_list else constant(0))


def _unwrapped(optionals: bytes) -> bytes:
    item, total = wire.name(b"@item"), wire.name(_ACCUMULATOR)
    parts = {
        _ITEM: b"@item",
        _RANGE: optionals,
        _TOTAL: _ACCUMULATOR,
        _START: listed(),
        _CONDITION: _turn(0, listed(), _ACCUMULATOR),
        _STEP: call("_+_", total, listed(item, unwrap=True)),
        _RESULT: total,
    }
    return message([(wire.LOOP, message(parts.items()))])
