"""Two pods on one node cannot listen on the same host port."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from kuberth.objects.pod import Container, PodSpec
from kuberth.pods.cache.lister import Lister
from kuberth.pods.cache.matchers import Lookups, PodMatcher
from kuberth.pods.cache.requests import PodRequests
from kuberth.pods.cache.signature import ANY_ADDRESS, HostPort, PodSignature
from kuberth.pods.cache.view import View
from kuberth.pods.framework.plugin import AtMostOne, Check, FilterPlugin
from kuberth.pods.framework.status import Change, Rejection


class Listening(PodMatcher, frozen=True):
    """The pods with a host port that collides with this one."""

    port: HostPort

    def count(self, pod: PodSignature) -> int:
        protocol, number, address = self.port
        return any(
            (other.protocol, other.number) == (protocol, number)
            and (other.address == address or ANY_ADDRESS in (other.address, address))
            for other in pod.host_ports
        )

    def lookups(self) -> Lookups:
        return [[("port", self.port.protocol, self.port.number)]]


class NodePorts(FilterPlugin[Sequence[HostPort]]):
    COUNTS_PODS = True

    def read(self, pod: PodSignature) -> Sequence[HostPort] | None:
        return pod.host_ports or None

    def prepare_filter(self, wanted: Sequence[HostPort], lister: Lister) -> Check:
        def check(requests: PodRequests, view: View) -> Iterator[Rejection]:
            for port in wanted:
                yield Rejection(
                    view.count(Listening(port)) > 0,
                    "node(s) didn't have free ports for the requested pod ports",
                    f"has host port {port.number}/{port.protocol} in use",
                    change=_giving_up(port.number),
                )

        return check

    def couples_nodes(self, wanted: Sequence[HostPort]) -> bool:
        return False

    def limits(self, wanted: Sequence[HostPort], lister: Lister) -> list[AtMostOne]:
        return [AtMostOne(port, None) for port in wanted]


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
