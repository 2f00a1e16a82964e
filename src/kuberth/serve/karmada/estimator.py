"""Sends the scheduler's estimate requests to the member clusters' estimators."""

from msgspec import to_builtins

from kuberth.estimators.discovery import DiscoveryError
from kuberth.estimators.options import EstimatorOptions
from kuberth.karmada.cluster import Cluster
from kuberth.karmada.estimates import EstimateRequest, Estimates
from kuberth.kube.api import Api
from kuberth.kube.errors import KubeError, StatusError
from kuberth.kube.resources import resource_of
from kuberth.objects.policy import Service


class AccurateEstimator:
    """Joins the scheduler to the estimator client. gRPC is imported only when one is made."""

    def __init__(self, api: Api, options: EstimatorOptions) -> None:
        from kuberth.estimators.client import EstimatorClient

        self._api = api
        self.estimators = EstimatorClient(options, self._find_service)

    def follow(self, name: str, cluster: Cluster | None) -> None:
        """Connect to a cluster's estimator, or with None for a deleted cluster, disconnect."""
        if cluster:
            self.estimators.follow(name, is_pulled=cluster.spec.sync_mode == "Pull")
        else:
            self.estimators.forget(name)

    async def ask(self, inquiry: EstimateRequest) -> Estimates:
        """Ask all of the request's clusters at once. Those that do not answer are left out."""
        from kuberth.estimators.wire import REPLICAS, SETS, encode_request

        method = SETS if inquiry.components else REPLICAS
        asked = {
            "replicaRequirements": inquiry.requirements,
            "components": inquiry.components,
            "namespace": inquiry.namespace,
        }
        common, requests = encode_request(method, to_builtins(asked)), {}
        for cluster in inquiry.clusters:
            assumed = to_builtins([each._asdict() for each in inquiry.assumed.get(cluster, ())])
            own = encode_request(method, {"cluster": cluster, "assumedWorkloads": assumed})
            requests[cluster] = own + common
        return Estimates(await self.estimators.ask(method, requests))

    async def _find_service(self, namespace: str, name: str) -> bytes | None:
        try:
            return await self._api.get(resource_of(Service).path(namespace, name))
        except KubeError as error:
            if isinstance(error, StatusError) and error.status == 404:
                return None
            raise DiscoveryError(f"Service {namespace}/{name}: {error}") from None
