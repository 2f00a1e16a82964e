from kuberth.kube import events
from kuberth.kube.events import CoreRecorder, Recorder
from kuberth.objects.decode import from_manifest
from tests.builders import node, pod
from tests.kube.helpers import api_for, running, until

WEB = from_manifest(pod("web"))


def stored(plane):
    found = plane.api.list("events.k8s.io/v1", "Event")
    return [each for each in found if each["reportingController"] == "kuberth"]


def counts(plane):
    return {each["note"]: each.get("series", {}).get("count", 1) for each in stored(plane)}


def fail(recorder, note, regarding=WEB, **more):
    recorder.record(regarding, "Warning", "FailedScheduling", "Scheduling", note, **more)


async def test_repeats_make_one_series(plane, monkeypatch):
    monkeypatch.setattr(events, "UPDATE_SECONDS", 0.05)
    async with api_for(plane.kubeconfig()) as api:
        recorder = Recorder(api, "kuberth")
        async with running(recorder.run()):
            for note in "a", "a", "a", "b":
                fail(recorder, note)
            await until(lambda: counts(plane) == {"a": 3, "b": 1})
            for note in "a", "a", "b":
                fail(recorder, note)
            await until(lambda: counts(plane) == {"a": 5, "b": 2})

            for event in stored(plane):
                plane.api.delete(event)
            fail(recorder, "a")
            await until(lambda: counts(plane) == {"a": 6})


async def test_core_events_name_their_source_and_count_repeats(plane):
    def found():
        listed = plane.api.list("v1", "Event", "default")
        return [(each["source"], each["count"]) for each in listed if each["message"] == "a"]

    async with api_for(plane.kubeconfig()) as api:
        recorder = CoreRecorder(api, "kuberth")
        async with running(recorder.run()):
            for count in 1, 2:
                fail(recorder, "a")
                await until(lambda n=count: found() == [({"component": "kuberth"}, n)])


async def test_awkward_events_get_through_faults_once(plane, proxy):
    proxy.fail("POST", "events", 500, 1)
    proxy.lose_reply("POST", "events", 1)
    async with api_for(proxy.kubeconfig()) as api:
        recorder = Recorder(api, "kuberth")
        fail(recorder, "é" * 2000, from_manifest(node("n" * 235 + "-" + "n" * 17)), related=WEB)
        fail(recorder, "refused", from_manifest(pod("web", namespace="gone")))
        fail(recorder, "last")
        async with running(recorder.run()):
            await until(lambda: "last" in counts(plane))
    first, _ = stored(plane)
    assert (first["regarding"]["kind"], first["related"]["name"]) == ("Node", "web")
    assert first["note"] == "é" * 510 + " ..."
    assert recorder.dropped == 1


async def test_a_full_buffer_drops_new_events():
    recorder = Recorder(None, "kuberth")
    for number in range(events.BUFFER + 5):
        fail(recorder, str(number))
    assert recorder.dropped == 5
