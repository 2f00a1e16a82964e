"""The plugins that run for the pods of one scheduler name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from kuberth.pods.framework.plugin import (
    BindPlugin,
    FilterPlugin,
    Plugin,
    ReservePlugin,
    ScorePlugin,
)


@dataclass(frozen=True, eq=False)
class Profile:
    name: str
    filters: Sequence[FilterPlugin[Any]]
    """In order: a node's reason comes from the first plugin that rejects it."""
    scorers: Sequence[tuple[ScorePlugin[Any], int]] = ()
    """Each with its weight."""
    reservers: Sequence[ReservePlugin[Any]] = ()
    preempts: bool = False
    pre_binders: Sequence[BindPlugin[Any]] = ()
    binders: Sequence[BindPlugin[Any]] = ()
    binds: bool = True
    """Whether DefaultBinder takes the pods that no binder does."""
    post_binders: Sequence[BindPlugin[Any]] = ()
    deallocates: bool = False
    """Whether a claim that keeps its only pod from fitting anywhere gives up its devices."""

    @cached_property
    def plugins(self) -> list[Plugin[Any]]:
        """All that take part in a decision, each once, beginning with the filters."""
        scorers = (plugin for plugin, _ in self.scorers)
        return list(dict.fromkeys([*self.filters, *scorers, *self.reservers]))

    @cached_property
    def weights(self) -> dict[Plugin[Any], int]:
        return dict(self.scorers)

    @cached_property
    def reads_whole_pod(self) -> bool:
        """Whether two pods with the same signature and requests may get different answers."""
        return any(plugin.READS_WHOLE_POD for plugin in self.plugins)
