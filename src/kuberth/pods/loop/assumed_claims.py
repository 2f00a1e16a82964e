"""Keeps the devices of a decision taken while the writes to its ResourceClaims are under way.

Until then the watch shows such a claim as unallocated: with only its finalizer, say. Were that
version to reach the cache, the next pod would get the same devices.
"""

from dataclasses import dataclass, field

from kuberth.objects.meta import Object
from kuberth.objects.resource_claims import ResourceClaim
from kuberth.pods.cache.cache import ObjectChange
from kuberth.pods.loop.actions import PreBind


@dataclass
class _Assumed:
    watched: ObjectChange
    """The latest word of the watch."""
    writers: list[PreBind] = field(default_factory=list)


class AssumedClaims:
    """Holds back the watch's changes to each claim until every PreBind for it has ended."""

    def __init__(self) -> None:
        self._claims: dict[str, _Assumed] = {}

    def begin(self, action: PreBind) -> None:
        for old, new in action.changes:
            if isinstance(new, ResourceClaim):
                assumed = self._claims.setdefault(new.key, _Assumed(ObjectChange(new, old)))
                assumed.writers.append(action)

    def holds_back(self, change: ObjectChange) -> bool:
        """Keep a change for later if it is to an assumed claim, and return whether it was."""
        obj = change.either
        if assumed := obj.group_kind == ResourceClaim.GROUP_KIND and self._claims.get(obj.key):
            assumed.watched = change
        return bool(assumed)

    def end(self, action: PreBind) -> tuple[list[Object], list[Object]]:
        """Return the claims that the cache is now to take from the watch, and those to delete."""
        changed, deleted = list[Object](), list[Object]()
        for key in (each.new.key for each in action.changes if isinstance(each.new, ResourceClaim)):
            if assumed := self._claims.get(key):
                assumed.writers = [each for each in assumed.writers if each is not action]
                if not assumed.writers:
                    watched = self._claims.pop(key).watched
                    (changed if watched.new else deleted).append(watched.either)
        return changed, deleted

    def of_pod(self, pod: Object) -> list[PreBind]:
        """The actions for this pod that have not ended."""
        writers = (action for each in self._claims.values() for action in each.writers)
        return [action for action in writers if action.pod.pod.key == pod.key]
