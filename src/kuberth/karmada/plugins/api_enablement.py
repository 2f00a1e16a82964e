"""A cluster must serve the resource's API."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import Rejection
from kuberth.karmada.rules import Attempt, Plugin


def _filter(attempt: Attempt) -> Iterator[Rejection]:
    resource = attempt.binding.spec.resource
    yield Rejection(
        ~attempt.clusters.serving(resource.api_version, resource.kind),
        "cluster(s) did not have the API resource",
        f"status.apiEnablements has no {resource.kind} in {resource.api_version}",
    )


PLUGIN = Plugin("APIEnablement", _filter, is_shared=True, spares_targets=True)
