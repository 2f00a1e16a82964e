"""What a rewritten expression calls back to while it runs on one cluster."""

from collections.abc import Sequence
from typing import Any

from kuberth.ocm.cel.document import Path
from kuberth.ocm.cel.library import OVERLOADS
from kuberth.ocm.cel.rewrite import CONVERTED

_CALLBACK = 10


class Meter:
    """Once the limit is passed every call fails, and every loop ends."""

    def __init__(
        self, paths: Sequence[Path], cluster: Any, scores: dict[str, Any], limit: int
    ) -> None:
        self.spent, self._limit = 0, limit
        self._paths, self._cluster, self._scores = paths, cluster, scores

    def read(self, index: int) -> bool:
        part = self._cluster
        for key in self._paths[index]:
            part = part.get(key) if isinstance(part, dict) else None
        return self.weigh(part)

    def weigh(self, value: Any) -> bool:
        """Two for each item, and one for ten characters."""
        self._pay(_CALLBACK)
        text = value if isinstance(value, str) else repr(value)
        return self._pay(len(text) // 10 + (0 if text is value else 2 * text.count(",")))

    def guess(self) -> bool:
        return self._pay(self.spent)

    def turn(self, size: int, built: int) -> bool:
        self.spent += _CALLBACK + size // 10 + built // 2
        return self.spent <= self._limit

    def made(self, value: Any) -> Any:
        self.weigh(value)
        return value

    def scores(self, args: list[Any]) -> Any:
        """The name, and then the receiver unless that is plainly the cluster."""
        name, *receiver = args
        if receiver and receiver[0]["metadata"]["name"] != self._cluster["metadata"]["name"]:
            raise ValueError("only the cluster's own scores can be read")
        if name not in self._scores:
            raise ValueError(f"there is no AddOnPlacementScore {name}")
        return self.made(self._scores[name])

    def call(self, signatures: str, args: list[Any]) -> Any:
        self.weigh(args)
        candidates = [OVERLOADS[each] for each in signatures.split()]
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
