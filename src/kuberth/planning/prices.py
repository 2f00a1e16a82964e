"""What nodes cost."""

from collections.abc import Mapping, Sequence

import numpy as np

from kuberth.framework.columns import Column
from kuberth.objects.errors import InputError
from kuberth.objects.node import Node

INSTANCE_TYPE = "node.kubernetes.io/instance-type"
_OLD_INSTANCE_TYPE = "beta.kubernetes.io/instance-type"


def instance_type(node: Node) -> str:
    """The node's instance type, or "" if it has no such label."""
    labels = node.metadata.labels
    return labels.get(INSTANCE_TYPE) or labels.get(_OLD_INSTANCE_TYPE, "")


def node_prices(nodes: Sequence[Node], prices: Mapping[str, float]) -> Column:
    """The price of each node, by its instance type. One without a price is an InputError."""
    kinds = [instance_type(node) for node in nodes]
    if "" in kinds:
        raise nodes[kinds.index("")].error(
            "metadata.labels", f"has no {INSTANCE_TYPE}, by which prices are looked up"
        )
    if missing := sorted(set(kinds) - prices.keys()):
        example = nodes[kinds.index(missing[0])].name
        raise InputError(
            f"prices: there is none for {missing[0]}, the instance type of {example}"
            + (f", nor for {', '.join(missing[1:])}" if missing[1:] else "")
        )
    return np.array([prices[kind] for kind in kinds], float)
