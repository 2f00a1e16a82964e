"""The taints that a node has for a while, and that a copy of it therefore does not keep."""

from collections.abc import Collection

from msgspec.structs import replace

from kuberth.objects.decode import convert, plain
from kuberth.objects.meta import Fields, GroupKind
from kuberth.objects.node import Node, NodeSpec, Taint
from kuberth.objects.taints import known_state
from kuberth.objects.world import World

NODE_POOL = GroupKind("karpenter.sh", "NodePool")
_NODE_POOL_LABEL = "karpenter.sh/nodepool"


class _ClaimSpec(Fields, frozen=True):
    taints: tuple[Taint, ...] = ()
    startup_taints: tuple[Taint, ...] = ()


class _Template(Fields, frozen=True):
    spec: _ClaimSpec = _ClaimSpec()


class _PoolSpec(Fields, frozen=True):
    template: _Template = _Template()


class _NodePool(Fields, frozen=True):
    spec: _PoolSpec = _PoolSpec()


class LastingTaints:
    """Gives a node as it is once it has started, and is neither cordoned nor unwell."""

    def __init__(self, world: World) -> None:
        """It raises InputError if one of Karpenter's NodePools has invalid taints."""
        self._startup: dict[str | None, Collection[tuple[str, str]]] = {}
        for pool in world.of_kind(NODE_POOL):
            where = pool.describe()
            spec = convert(plain(pool.source.raw, where), _NodePool, where).spec.template.spec
            lasting = {(taint.key, taint.effect) for taint in spec.taints}
            self._startup[pool.name] = {(t.key, t.effect) for t in spec.startup_taints} - lasting

    def __call__(self, node: Node) -> Node:
        startup = self._startup.get(node.metadata.labels.get(_NODE_POOL_LABEL), ())
        taints = (t for t in node.spec.taints if not known_state(t))
        lasting = tuple(t for t in taints if (t.key, t.effect) not in startup)
        return replace(node, spec=NodeSpec(taints=lasting))
