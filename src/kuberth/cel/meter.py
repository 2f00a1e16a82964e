"""Counts the cost of one evaluation. `rewrite` puts the calls to it into the expression."""

from collections.abc import Mapping, Sequence
from typing import Any

from kuberth.cel.environment import Lookup, Path
from kuberth.cel.overloads import Overload
from kuberth.cel.rewrite import CONVERTED

_CALLBACK = 10


class Meter:
    """The cost so far of one evaluation, and the callbacks that add to it.

    The expression calls each public method as `@name`. Once the limit is passed, every callback
    fails and every loop ends.
    """

    def __init__(
        self,
        overloads: Mapping[str, Overload],
        lookups: Sequence[Lookup],
        paths: Sequence[Path],
        variables: Mapping[str, Any],
        context: object,
        limit: int,
    ) -> None:
        self.spent, self._limit = 0, limit
        self._overloads, self._lookups, self._paths = overloads, lookups, paths
        self._variables, self._context = variables, context

    def read(self, index: int) -> bool:
        """Charge for the size of the part of a variable at `paths[index]`."""
        name, *keys = self._paths[index]
        part = self._variables.get(name)
        for key in keys:
            part = part.get(key) if isinstance(part, dict) else None
        return self.weigh(part)

    def weigh(self, value: Any) -> bool:
        """Charge for a value's size: two for each item, and one for ten characters."""
        self._pay(_CALLBACK)
        text = value if isinstance(value, str) else repr(value)
        return self._pay(len(text) // 10 + (0 if text is value else 2 * text.count(",")))

    def guess(self) -> bool:
        """Double the cost so far, for a value that cannot be passed to Python to be measured."""
        return self._pay(self.spent)

    def turn(self, size: int, built: int) -> bool:
        """Charge for one turn of a loop, and return whether the loop may go on.

        `size` is the length of the loop's body in bytes, and `built` that of the list so far.
        """
        self.spent += _CALLBACK + size // 10 + built // 2
        return self.spent <= self._limit

    def made(self, value: Any) -> Any:
        """Charge for a function's result, and pass it through."""
        self.weigh(value)
        return value

    def lookup(self, index: int, args: list[Any]) -> Any:
        """Run one of the environment's lookups, and charge for its result."""
        return self.made(self._lookups[index].run(self._context, *args))

    def call(self, signatures: str, args: list[Any]) -> Any:
        """Run the first of the space-separated overloads that takes the arguments."""
        self.weigh(args)
        candidates = [self._overloads[each] for each in signatures.split()]
        for each in candidates:
            can_return = len(candidates) == 1 or each.result not in CONVERTED
            if each.run and can_return and each.takes(args):
                self._pay(each.cost(*args) if each.cost else 0)
                return self.made(each.run(*args))
        raise ValueError(f"{candidates[0].name} does not take values of these types")

    def _pay(self, cost: int) -> bool:
        self.spent += cost
        if self.spent > self._limit:
            raise ValueError("too costly")
        return True
