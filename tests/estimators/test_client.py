"""The client against stand-in estimators on loopback. No test looks a name up."""

import asyncio
import json
from contextlib import AsyncExitStack

import grpc
import pytest
import trustme

from kuberth.estimators import wire
from kuberth.estimators.client import EstimatorClient
from kuberth.estimators.discovery import DiscoveryError, endpoints
from kuberth.estimators.options import EstimatorOptions, Pems
from tests.controlplane.processes import free_ports


def service(port, **spec):
    ports = [{"port": 1, "targetPort": 2}, {"port": 10352, "targetPort": port}]
    spec = {"type": "ExternalName", "externalName": "127.0.0.1", "ports": ports} | spec
    return json.dumps({"spec": spec}).encode()


def test_without_a_service_the_host_clusters_names_are_tried():
    found = endpoints("m1", None, EstimatorOptions(namespace="hub", prefix="est", port=7))
    assert list(map(str, found)) == ["est-m1.hub.svc.cluster.local:7", "est-m1.hub.svc:7"]


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        (service(9, type="ClusterIP"), "spec.type: must be ExternalName"),
        (service("grpc"), "10352 needs a numeric targetPort"),
        (service(9, ports=[]), "10352 needs a numeric targetPort"),
    ],
)
def test_a_service_that_leads_nowhere_is_named(written, problem):
    with pytest.raises(DiscoveryError, match=f"karmada-scheduler-estimator-m1: .*{problem}"):
        endpoints("m1", written, EstimatorOptions())


class Bench(AsyncExitStack):
    def __init__(self):
        super().__init__()
        self.ports = {}

    async def serve(self, cluster, count, delay=0, credentials=None):
        async def answer(data, context):
            await asyncio.sleep(delay)
            return wire.encode_answer(count)

        methods = {wire.REPLICAS.name: grpc.unary_unary_rpc_method_handler(answer)}
        handler = grpc.method_handlers_generic_handler(wire.SERVICE, methods)
        server = grpc.aio.server(handlers=[handler])
        if credentials:
            self.ports[cluster] = server.add_secure_port("127.0.0.1:0", credentials)
        else:
            self.ports[cluster] = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        self.push_async_callback(server.stop, None)
        return server

    async def client(self, pulled=(), **options):
        async def find(namespace, name):
            return service(self.ports[name.removeprefix("e-")])

        estimators = EstimatorClient(EstimatorOptions(prefix="e", **options), find)
        self.callback(estimators.close)
        for cluster in self.ports:
            estimators.follow(cluster, cluster in pulled)
        await estimators.tried()
        return estimators

    async def ask(self, estimators, method=wire.REPLICAS):
        return await estimators.ask(method, dict.fromkeys(self.ports, b""))


def on_bench(test):
    async def run():
        async with Bench() as bench, asyncio.timeout(60):
            await test(bench)

    return lambda: asyncio.run(run())


@on_bench
async def test_an_estimator_that_is_down_slow_or_unsure_costs_only_its_own_answer(bench):
    await bench.serve("good", 7)
    await bench.serve("full", 0)
    await bench.serve("unsure", -1)
    await bench.serve("slow", 5, delay=100)
    (bench.ports["down"],) = free_ports(1)
    estimators = await bench.client(timeout=1)
    assert await bench.ask(estimators) == {"good": 7, "full": 0}
    assert await bench.ask(estimators, wire.SETS) == {}  # As older servers do, these lack it.


@on_bench
async def test_connections_follow_clusters_and_their_services(bench):
    first = await bench.serve("a", 1)
    await bench.serve("b", 2)
    estimators = await bench.client(pulled=["b"], skips_pull_mode=True)
    assert await bench.ask(estimators) == {"a": 1}
    estimators.follow("b", is_pulled=False)
    assert await bench.ask(estimators) == {"a": 1, "b": 2}
    estimators.forget("b")
    await bench.serve("a", 3)
    await first.stop(None)
    while (answers := await bench.ask(estimators)) == {}:
        await asyncio.sleep(0.02)
    assert answers == {"a": 3}


@on_bench
async def test_tls_verifies_both_ends_unless_told_not_to(bench):
    def pair(authority, name):
        issued = authority.issue_cert(name)
        return issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes()

    ours, other = trustme.CA(), trustme.CA()
    root, (key, certificate) = ours.cert_pem.bytes(), pair(ours, "scheduler")
    for cluster, served in {
        "trusted": pair(ours, "127.0.0.1"),
        "misnamed": pair(ours, "*.example.com"),
        "foreign": pair(other, "127.0.0.1"),
    }.items():
        await bench.serve(cluster, 1, credentials=grpc.ssl_server_credentials([served], root, True))
    await bench.serve("plain", 1)

    async def reached(**options):
        return set(await bench.ask(await bench.client(**options)))

    assert await reached(pems=Pems(root, certificate, key)) == {"trusted"}
    assert await reached(pems=Pems(root)) == set()
    assert await reached() == {"plain"}
    anyone = await reached(pems=Pems(None, certificate, key), trusts_anyone=True)
    assert anyone == {"trusted", "misnamed", "foreign"}
