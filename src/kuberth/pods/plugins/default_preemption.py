"""Turns preemption on for a profile. The search itself is in `pods.preemption`."""

from typing import Annotated

from msgspec import Meta

from kuberth.objects.meta import Count
from kuberth.pods.framework.plugin import Plugin, PluginArgs


class DefaultPreemptionArgs(PluginArgs, frozen=True):
    """These bound kube-scheduler's sample of nodes. We try every node, so they change nothing."""

    min_candidate_nodes_percentage: Annotated[int, Meta(ge=0, le=100)] = 10
    min_candidate_nodes_absolute: Count = 100


class DefaultPreemption(Plugin[None]):
    ARGS = DefaultPreemptionArgs
