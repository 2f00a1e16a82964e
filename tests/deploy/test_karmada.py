"""Karmada's scheduler and estimators, as the chart runs them. One server plays every cluster."""

from tests import builders as b
from tests.deploy.chart import MEMBERS, OFF, ON, named
from tests.deploy.release import Release
from tests.serve.karmada.hub import Hub, grant, installed, small_definitions
from tests.serve.running import call


def test_the_scheduler_reaches_each_members_estimator_over_tls(plane):
    keys = {"cert": "karmada.crt", "key": "karmada.key", "ca": "authority.crt"}
    estimator = {"members": MEMBERS, "tls": {"secret": "karmada-cert"} | keys}
    with installed(plane, small_definitions()), Hub(plane) as hub:
        release = Release(plane, pods=OFF, karmada=ON, estimator=estimator)
        release.secret("karmada-scheduler-config", {"karmada.config": plane.kubeconfig("bob")})
        release.secret("far-kubeconfig", {"far-kubeconfig": plane.kubeconfig("alice")})
        release.tls_secret("karmada-scheduler-scheduler-estimator-client-cert")
        release.tls_secret("karmada-cert", keys.values())
        grant(plane, "alice", "estimator")
        release.add(b.node("only", "2"))

        far, here = release.start("kuberth-estimator-far", "kuberth-estimator-here")
        for member, replica, cpu in ("far", far, 900), ("here", here, 10):
            # In place of DNS and kube-proxy, the chart's own Service leads to the process.
            service = named("Service", release.objects)[f"karmada-scheduler-estimator-{member}"]
            (port,) = (each for each in service["spec"]["ports"] if each["name"] == "grpc")
            ports = [port | {"targetPort": replica.ports[port["targetPort"]]}]
            spec = {"type": "ExternalName", "externalName": "127.0.0.1", "ports": ports}
            plane.api.patch(service, {"spec": spec})
            hub.cluster(member, cpu)
        (scheduler,) = release.start("kuberth-karmada")
        hub.process = scheduler.process

        hub.lands(hub.binding("web", 4), far=2, here=2)  # By the clusters' sums, all go far.
        assert release.holder("karmada-system", "karmada-scheduler")
        for each in scheduler, far, here:
            assert "karmada_scheduler_" in call(each.ports["metrics"], "/metrics").text
            each.stop()
        assert not release.holder("karmada-system", "karmada-scheduler")
