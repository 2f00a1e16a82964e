"""A cluster must serve the resource's API."""

from collections.abc import Iterator

from kuberth.framework.fleet.columns import ClusterRejection
from kuberth.karmada.plugin import BindingAttempt, KarmadaPlugin


def _filter(attempt: BindingAttempt) -> Iterator[ClusterRejection]:
    resource = attempt.binding.spec.resource
    yield ClusterRejection(
        ~attempt.clusters.serving(resource.api_version, resource.kind),
        "cluster(s) did not have the API resource",
        f"status.apiEnablements has no {resource.kind} in {resource.api_version}",
    )


PLUGIN = KarmadaPlugin("APIEnablement", _filter, is_shared=True, spares_targets=True)
