"""What a plan leaves for failure and growth, as `resilience` finds it on the world afterwards."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from kuberth.objects.node import Node
from kuberth.objects.pod import Pod
from kuberth.objects.world import World
from kuberth.planning.margins import Margins, allocations
from kuberth.planning.moving.mover import Mover
from kuberth.planning.moving.resilience import BY_NODE, resilience
from kuberth.pods.settings import Settings

MOST_PODS = 2_000
"""Trying every loss moves every pod twice, so beyond this many it is done only on request."""


class Losses(Struct, frozen=True, kw_only=True):
    """The loss of each failure domain in turn, summed up."""

    tried: int = 0
    harmful: int = 0
    """How many of them strand pods."""
    stranded: int = 0
    """The pods, over all of them."""
    unlabelled: int = 0
    """The nodes that are in no domain, and whose loss is not tried."""
    example: str = ""
    """A stranded pod, and why."""
    workloads: dict[str, int] = {}
    """The stranded pods by workload."""


class Safety(Struct, frozen=True, kw_only=True):
    """What the cluster withstands after a plan, and whether that is what was asked for."""

    survive: str | None
    """As asked for. If None, the losses are those of single nodes."""
    headroom: float
    """As asked for."""
    after: Losses
    before: Losses | None = None
    """None if the plan survives, or there were no nodes."""
    free: dict[str, float]
    """The percentages of cpu and of memory that stay unrequested."""

    @property
    def survives(self) -> bool:
        return bool(self.after.tried) and not self.after.harmful

    @property
    def has_headroom(self) -> bool:
        return not self.headroom or min(self.free.values(), default=0) >= self.headroom

    @property
    def holds(self) -> bool:
        """Whether the margins that were asked for are kept."""
        return self.has_headroom and (self.survives or not self.survive)


def is_judged(world: World, margins: Margins) -> bool:
    """Whether a plan for this world gets a Safety."""
    return bool(margins) or len(world.all(Pod)) <= MOST_PODS


def safety_of(after: World, settings: Settings, margins: Margins) -> Safety:
    """Judge the world after a plan. It is loaded afresh, so removed nodes are no domains."""
    free, losses = dict[str, float](), Losses()
    if after.all(Node):
        mover = quiet_mover(after, settings)
        if margins.survive or len(after.all(Pod)) <= MOST_PODS:
            losses = _losses(mover, margins.survive)
        for resource, pool, size, requested in allocations(mover.cache):
            if total := size[pool].sum():
                share = round(float(100 - 100 * requested[pool].sum() / total), 6)
                free[resource] = min(share, free.get(resource, 100))
    return Safety(survive=margins.survive, headroom=margins.headroom, after=losses, free=free)


def compared(safety: Safety, before: Mover) -> Safety:
    """Add what the same losses did before the plan, unless the plan survives them."""
    if safety.survives or not (safety.survive or safety.after.tried):
        return safety
    return replace(safety, before=_losses(before, safety.survive))


def quiet_mover(world: World, settings: Settings) -> Mover:
    """A Mover for a world that was derived from one whose warnings have been given."""
    return Mover(world, settings, lambda _: None)


def _losses(mover: Mover, survive: str | None) -> Losses:
    by, nodes = survive or BY_NODE, mover.cache.nodes
    domains = Margins(by).domains(nodes)
    harmful = [loss for loss in resilience(mover, by, domains).losses if loss.stranded]
    examples = (f"{each.pod}: {each.reason}" for loss in harmful for each in loss.stranded)
    return Losses(
        tried=len(domains),
        harmful=len(harmful),
        stranded=sum(len(loss.stranded) for loss in harmful),
        unlabelled=len(nodes) - sum(map(len, domains.values())),
        example=next(examples, ""),
        workloads=dict(Counter(b.workload or b.pod for loss in harmful for b in loss.stranded)),
    )
