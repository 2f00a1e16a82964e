"""Says which request found no devices on some nodes, and what became of the devices there."""

from collections import Counter

from kuberth.framework.columns import Rows
from kuberth.objects.quantity import milli
from kuberth.pods.cache.view import View
from kuberth.pods.framework.status import Rejection
from kuberth.pods.plugins.devices.allocator import Allocator
from kuberth.pods.plugins.devices.pools import DeviceId, DevicePool, PoolDevice, consumption
from kuberth.pods.plugins.devices.search import IDLE, Misfit, Verdict

_FREE = "free"
_MISFITS = {
    Misfit.CAPACITY: "lack the capacity",
    Misfit.FEATURE: "need the feature DRADeviceBindingConditions",
    Misfit.PARTITION: "need the feature DRAPartitionableDevices",
}
_SINGULAR = {"are": "is", "have": "has"}


class Shortage(Rejection, frozen=True, kw_only=True):
    """Rejects the nodes on which one request of a claim cannot be served."""

    allocator: Allocator
    request: int

    def describe(self, view: View, rows: Rows) -> str:
        options = self.allocator.choices[self.request]
        parts = [self._option(option, view, rows.tolist()) for option in options]
        if self.allocator.requests[options[0]].name.count("/"):
            names = (self.allocator.requests[option].name.split("/")[1] for option in options)
            parts = [f"as {name} {part}" for name, part in zip(names, parts, strict=True)]
        return f"{self.detail} {'; or '.join(parts)}"

    def _option(self, number: int, view: View, rows: list[int]) -> str:
        allocator = self.allocator
        option, request = allocator.options[number], allocator.requests[number]
        amount = f"{option.wanted or 'all'} device{'s' * (option.wanted != 1)}"
        parts = [f"asks {amount} of class {request.demand.device_class_name}"]
        pools = {pool: None for row in rows for pool in allocator.inventory.pools[row]}
        states = {pool: self._states(number, pool) for pool in pools}
        free = {pool: list(found.values()).count(_FREE) for pool, found in states.items()}
        on_node = {row: sum(free[pool] for pool in allocator.inventory.pools[row]) for row in rows}
        best = max(on_node, key=on_node.__getitem__)
        others = Counter({d: s for found in states.values() for d, s in found.items()}.values())
        most = on_node[best]
        if not others:
            parts.append("offers none")
        elif most and rows[1:]:
            parts.append(f"the most free is {most} on {view.nodes.names[best]}")
        else:
            parts.append(f"{most or 'none'} {'are' if most > 1 else 'is'} free")
        del others[_FREE]
        more = "more " if most else ""
        parts += [f"{n} {more}{_inflected(state, n)}" for state, n in others.most_common()]
        parts += [f"the pool {pool} is incomplete" for pool in pools if pool.is_incomplete][:1]
        if option.wanted and most >= option.wanted:
            parts.append(self._conflict(number))
        return "; ".join(parts)

    def _conflict(self, number: int) -> str:
        """Why devices that are free one by one do not suffice."""
        allocator = self.allocator
        causes = [
            f"{'differ' if is_distinct else 'agree'} in {allocator.attributes[constraint]}"
            for constraint, is_distinct in allocator.options[number].constraints
        ]
        if self.request:
            causes.append("leave enough for the pod's earlier requests")
        return f"no choice of them would {' and '.join(causes or ['fit their shared counters'])}"

    def _states(self, number: int, pool: DevicePool) -> dict[DeviceId, str]:
        """What is the matter with each device of the request's class, in the plural."""
        verdicts = zip(pool.devices, self.allocator.requests[number].verdicts(pool), strict=True)
        left = self.allocator.allocations.counters_left(pool) if not pool.invalid else {}
        found = {}
        for each, verdict in verdicts:
            if verdict is not Misfit.CLASS:
                state = self._state(number, each, verdict)
                is_open = each.id in self.allocator.allocations.usage
                draws = () if is_open else consumption(each.device).items()
                is_short = state == _FREE and any(n > left.get(name, 0) for name, n in draws)
                found[each.id] = "overlap partitions that are in use" if is_short else state
        return found

    def _state(self, number: int, each: PoolDevice, verdict: Verdict) -> str:
        allocator, request = self.allocator, self.allocator.requests[number]
        if verdict is Misfit.SELECTOR:
            failed = next(s for s in request.selectors if s(each.id[0], each.device) is not True)
            return f"fail the selector {' '.join(failed.expression.split())}"
        if verdict is Misfit.TAINT:
            tolerations = request.demand.tolerations
            taints = allocator.inventory.taints(each)
            taint = next(t for t in taints if not any(o.tolerates(t) for o in tolerations))
            return f"have the taint {taint}"
        if isinstance(verdict, Misfit):
            return _MISFITS[verdict]
        usage = allocator.allocations.usage.get(each.id, IDLE)
        if usage == IDLE or (allocator.options[number].is_admin and not usage.shares):
            return _FREE
        if usage.owners or isinstance(verdict, str) or not each.device.allow_multiple_allocations:
            return "are in use"
        consumed, sizes = dict(usage.consumed), each.device.capacity
        fits = all(n + consumed.get(name, 0) <= milli(sizes[name].value) for name, n in verdict)
        return _FREE if fits else "have too little capacity left"


def _inflected(phrase: str, count: int) -> str:
    verb, _, rest = phrase.partition(" ")
    return f"{_SINGULAR.get(verb, verb + 's')} {rest}" if count == 1 else phrase
