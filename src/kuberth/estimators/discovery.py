"""Where a cluster's estimator listens."""

from typing import NamedTuple

import msgspec

from kuberth.estimators.options import EstimatorOptions
from kuberth.objects.meta import Fields


class DiscoveryError(Exception):
    """The Service does not lead to an estimator."""


class Endpoint(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class _ServicePort(Fields, frozen=True):
    port: int = 0
    target_port: int | str = 0


class _ServiceSpec(Fields, frozen=True):
    type: str = ""
    external_name: str = ""
    ports: tuple[_ServicePort, ...] = ()


class _Service(Fields, frozen=True):
    spec: _ServiceSpec = _ServiceSpec()


def service_name(cluster: str, options: EstimatorOptions) -> str:
    return f"{options.prefix}-{cluster}"


def endpoints(cluster: str, service: bytes | None, options: EstimatorOptions) -> list[Endpoint]:
    """Return the addresses of a cluster's estimator, in the order to try them.

    `service` is the JSON of its Service on the control plane, if there is one. Raises
    DiscoveryError if that Service is unusable.
    """
    name = service_name(cluster, options)
    if service is None:  # Then it is in the host cluster, which only DNS shows us.
        host = f"{name}.{options.namespace}.svc"
        return [Endpoint(f"{host}.cluster.local", options.port), Endpoint(host, options.port)]
    subject = f"Service {options.namespace}/{name}"
    try:
        spec = msgspec.json.decode(service, type=_Service).spec
    except msgspec.DecodeError as error:
        raise DiscoveryError(f"{subject}: {error}") from None
    if spec.type != "ExternalName":
        raise DiscoveryError(f"{subject}: spec.type: must be ExternalName")
    target = next((each.target_port for each in spec.ports if each.port == options.port), None)
    if not isinstance(target, int):
        raise DiscoveryError(f"{subject}: spec.ports: {options.port} needs a numeric targetPort")
    return [Endpoint(spec.external_name, target)]
