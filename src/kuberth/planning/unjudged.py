"""What an answer cannot be sure of because an `ignorable` extender failed.

The cluster's own scheduler may well reach an extender that cannot be reached from here.
"""

from collections.abc import Iterable, Iterator

from kuberth.admission.operators.marks import UnknownWorkload
from kuberth.pods.framework.extenders import Extender


def unjudged(extenders: Iterable[Extender]) -> Iterator[UnknownWorkload]:
    """Yield, for each extender that was passed over, the first pod that it did not judge."""
    for each in extenders:
        if pod := each.missed:
            reason = f"the extender {each.name} failed, and might refuse nodes that were chosen"
            yield UnknownWorkload(pod.kind, pod.namespace, pod.name, reason)
