"""`serve pods` allocates devices on a real API server, and never gives one twice."""

from tests import builders as b
from tests.builders import node, pod
from tests.device_builders import API, DRIVER, gpu_claim, gpu_class, gpu_template, gpus, held, using
from tests.serve.pods.conftest import Live
from tests.serve.pods.test_faults import BINDING, ELECTED

STATUS = "PATCH", "/resourceclaims/.*/status$"
GATES = "--feature-gates=DRAExtendedResource=true,DRADeviceBindingConditions=true"


def claims(live):
    return {each["metadata"]["name"]: each for each in live.api.list(API, "ResourceClaim")}


def asking(*names, cpu=None):
    return [obj for name in names for obj in (gpu_claim(name), pod(name, cpu, **using(name)))]


def check_devices(live, bound):
    """That many pods get bound, each on the node of its devices, and none is given twice."""
    live.until(lambda: len(live.bound()) >= bound, f"{bound} pods were bound")
    homes, stored = live.bound(), claims(live).values()
    devices = [device for claim in stored for device in held(claim)]
    assert len(devices) == len(set(devices))
    served = {}
    for claim in (each for each in stored if held(each)):
        assert claim["metadata"]["finalizers"] == ["resource.kubernetes.io/delete-protection"]
        served |= {each["name"]: held(claim)[0][0] for each in claim["status"]["reservedFor"]}
    assert homes == served
    assert len(homes) == bound


def test_claims_from_templates_are_allocated_and_their_devices_used_again(live):
    live.plane.start_controllers("resourceclaim-controller")
    live.create(node("a"), node("b"), gpu_class(), gpus("a", 4), gpus("b", 3), gpu_template(2))
    live.start()
    live.create(*(pod(f"p{n}", **using()) for n in range(4)))
    check_devices(live, 3)
    [left] = {f"p{n}" for n in range(4)} - live.bound().keys()
    live.condition(left, saying="cannot allocate all claims")
    live.api.delete(pod(next(iter(live.bound()))))
    live.node_of(left)
    check_devices(live, 3)
    live.create(*(pod(f"sharing-{n}", **using("shared")) for n in range(5)), gpu_claim("shared"))
    check_devices(live, 8)


def test_a_device_stays_taken_while_its_claim_is_written(live, proxy):
    live.create(node("a"), gpu_class(), gpus("a", 1), *asking("first"))
    stall = proxy.hold(*STATUS)
    live.start(kubeconfig=proxy.kubeconfig())
    live.until(lambda: stall.count, "the finalizer was written")
    live.create(*asking("second"))
    live.condition("second", saying="cannot allocate all claims")
    assert not live.bound()
    # Its allocation may still land, so even the pod's deletion must not free the device yet.
    live.api.delete(pod("first"))
    live.create(*asking("third"))
    live.condition("third", saying="cannot allocate all claims")
    stall.release()
    check_devices(live, 1)


def test_a_leader_is_killed_between_the_claims_write_and_the_bind(live, proxy):
    live.create(node("a"), node("b"), gpu_class(), gpus("a", 2), gpus("b", 2))
    live.create(*asking("p0", "p1", "p2"))
    stall = proxy.hold(*BINDING)
    leader = live.start(*ELECTED, "--seed=1", kubeconfig=proxy.kubeconfig())
    live.until(lambda: stall.count == 3, "the claims were written")
    written = {name: held(claim) for name, claim in claims(live).items()}
    live.start(*ELECTED, "--seed=2")
    leader.kill()
    live.create(*asking("a0", "a1", "a2"))
    check_devices(live, 4)
    assert {name: held(claims(live)[name]) for name in written} == written


def test_a_claim_that_ties_its_pod_to_a_full_node_is_allocated_anew(live, proxy):
    live.create(node("a"), gpu_class(), gpus("a", 1), *asking("tied", cpu="3"))
    stall = proxy.hold(*BINDING)
    killed = live.start(kubeconfig=proxy.kubeconfig())
    live.until(lambda: stall.count, "the claim was written")
    killed.kill()
    live.create(pod("other", "3", on="a"), node("b"), gpus("b", 1))
    live.start()
    assert live.node_of("tied") == "b"
    assert held(claims(live)["tied"]) == [("b", "gpu-0")]


def test_failed_writes_and_lost_replies_leak_no_device(live, proxy):
    live.create(node("a"), gpu_class(), gpus("a", 4), *asking(*(f"p{n}" for n in range(6))))
    faults = [proxy.fail(*STATUS, status) for status in (409, 500, 504)]
    faults += [proxy.lose_reply(*STATUS, times=2), proxy.fail(*BINDING, 500, times=2)]
    live.start(kubeconfig=proxy.kubeconfig())
    check_devices(live, 4)
    assert all(fault.count == fault.times for fault in faults)

    # A claim of a newer kind cannot be read, but its device stays taken.
    proxy.rewrite(b'"count":1}', b'"count":"some"}')
    for claim in claims(live).values():
        live.api.patch(claim, {"metadata": {"labels": {"seen": "again"}}})
    live.create(gpu_claim("late", 2), pod("late", **using("late")))
    live.condition("late", saying="cannot allocate all claims")


def test_a_failed_binding_is_rolled_back(live, proxy):
    live.create(node("a"), gpu_class(), gpus("a", 1), *asking("p"))
    proxy.fail(*BINDING, 500)
    slow = b.config(podInitialBackoffSeconds=600, podMaxBackoffSeconds=600)
    live.start(kubeconfig=proxy.kubeconfig(), config=slow)
    live.condition("p", saying="DefaultBinder")
    live.until(lambda: not claims(live)["p"]["status"], "the claim was freed")


def test_without_the_right_to_list_claims_other_pods_are_still_bound(live, proxy):
    live.create(node("a"), gpu_class(), gpus("a", 1), *asking("gpu"), pod("plain"))
    forbidden = proxy.fail("GET", "/v1/resourceclaims$", 403, times=1000)
    live.start("--leader-elect", kubeconfig=proxy.kubeconfig())
    assert (live.node_of("plain"), list(live.bound())) == ("a", ["plain"])
    forbidden.release()
    assert live.node_of("gpu") == "a"


def test_a_dry_run_writes_nothing_and_gives_no_device_twice(live):
    live.create(node("a"), gpu_class(), gpus("a", 1), *asking("first", "second"))
    live.start("--dry-run")
    live.logged("would bind.*first")
    live.logged("cannot place.*second")
    assert not any(claim["status"] for claim in claims(live).values())


def test_an_extended_resource_gets_a_claim_and_waits_for_binding_conditions(new_plane):
    live, resource = Live(new_plane(flags=[GATES])), "example.com/gpu"

    def report(condition, unlike=None):
        def allocated():
            found = (c for c in claims(live).values() if c["metadata"]["uid"] != unlike)
            return next(filter(held, found), None)

        claim = live.until(allocated, "a claim was allocated")
        met = {"type": condition, "status": "True", "reason": "Test", "message": ""}
        met["lastTransitionTime"] = "2025-01-01T00:00:00Z"
        device = {"driver": DRIVER, "pool": "a", "device": "gpu-0", "conditions": [met]}
        assert not live.bound()
        return live.api.patch(claim, {"status": {"devices": [device]}}, "status")["metadata"]

    waits = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}
    live.create(node("a"), gpu_class(extendedResourceName=resource), gpus("a", 1, **waits))
    live.create(pod("p", asks={resource: "1"}))
    live.start(GATES)
    second = report("Attached", unlike=report("Broken")["uid"])
    check_devices(live, 1)
    mapping = {"containerName": "main", "resourceName": resource}
    assert live.pod("p")["status"]["extendedResourceClaimStatus"] == {
        "resourceClaimName": second["name"],
        "requestMappings": [mapping | {"requestName": "container-0-request-0"}],
    }
