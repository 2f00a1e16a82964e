"""What every public plan has."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from kuberth.framework.display import Answer


class Plan(Answer, frozen=True, kw_only=True, dict=True):
    """An answer that changes the cluster if it is carried out."""

    @cached_property
    def world(self) -> Any:
        """The `kuberth.World` after the plan."""
        if "_make_world" not in self.__dict__:
            raise AttributeError("world: only a plan as it was returned has one, and not a copy")
        return self.__dict__["_make_world"]()

    def _leading_to(self, make_world: Callable[[], object]) -> Self:
        self.__dict__["_make_world"] = make_world
        return self
