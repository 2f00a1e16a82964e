"""Two pods on one node cannot listen on the same host port."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kuberth.objects.pod import Container, PodSpec
from kuberth.pods.catalog import PodInfo
from kuberth.pods.census import Measure
from kuberth.pods.cluster import Cluster
from kuberth.pods.rules import Change, Check, FilterPlugin, Rejection
from kuberth.pods.traits import ANY_ADDRESS, HostPort, Mark, Traits
from kuberth.pods.view import View


class Listening(Measure, frozen=True):
    """Pods with a host port that collides with this one."""

    port: HostPort

    def of(self, traits: Traits) -> int:
        protocol, number, address = self.port
        return any(
            (other.protocol, other.number) == (protocol, number)
            and (other.address == address or ANY_ADDRESS in (other.address, address))
            for other in traits.host_ports
        )

    def leads(self) -> Sequence[Sequence[Mark]]:
        return [[("port", self.port.protocol, self.port.number)]]


class NodePorts(FilterPlugin):
    def prepare_filter(self, pod: PodInfo, cluster: Cluster) -> Sequence[Rejection] | Check:
        ports = pod.traits.host_ports

        def check(pod: PodInfo, view: View) -> Iterator[Rejection]:
            for port in ports:
                yield Rejection(
                    view.count(Listening(port)) > 0,
                    "node(s) didn't have free ports for the requested pod ports",
                    f"has host port {port.number}/{port.protocol} in use",
                    change=_giving_up(port.number),
                )

        return check if ports else ()


def _giving_up(number: int) -> Change:
    def without(containers: tuple[Container, ...]) -> tuple[Container, ...]:
        return tuple(
            replace(c, ports=tuple(port for port in c.ports if port.host_port != number))
            for c in containers
        )

    def edit(spec: PodSpec) -> PodSpec:
        return replace(
            spec, containers=without(spec.containers), init_containers=without(spec.init_containers)
        )

    return Change(f"give up host port {number}", edit)
