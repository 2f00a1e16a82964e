import asyncio
import json
import random
from contextlib import asynccontextmanager

import pytest

from kuberth.kube import listing
from kuberth.kube import watcher as watching
from kuberth.kube.watcher import Undecodable, Watcher
from kuberth.objects.meta import GroupKind
from kuberth.objects.pod import Pod
from tests.builders import new, pod
from tests.kube.helpers import WIDGETS, api_for, running, until

LIST, WATCH = r"pods\?.*limit=", r"pods\?watch="


@pytest.fixture(autouse=True)
def _small_pages_and_short_pauses(monkeypatch):
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)
    monkeypatch.setattr(watching, "_LONGEST_PAUSE", 0.2)


class Mirror:
    """Rebuilds the cache from the changes alone, which must each follow from the last."""

    def __init__(self, api, kind, **options):
        self.watcher = Watcher(api, kind, self._take, **options)
        self.changes, self.objects, self.mistakes = [], {}, []

    def _take(self, old, new):
        obj = new or old
        is_same = not (old and new) or old.metadata.uid == new.metadata.uid
        is_stored = self.watcher.objects.get((obj.namespace, obj.name)) is new
        if not (self.objects.pop(obj.name, None) is old and is_same and is_stored):
            self.mistakes.append((old, new))
        if new:
            self.objects[obj.name] = new
        self.changes.append(("~" if old and new else "+" if new else "-") + obj.name)


@asynccontextmanager
async def mirrored(source, kind=Pod.GROUP_KIND, **options):
    async with api_for(source.kubeconfig()) as api:
        mirror = Mirror(api, kind, **options)
        async with running(mirror.watcher.run()):
            await until(lambda: mirror.watcher.is_synced)
            yield mirror
    assert not mirror.mistakes


def create(plane, *names, **spec):
    return [plane.api.create(new(pod(name, **spec))) for name in names]


def relabel(plane, obj, value="x"):
    plane.api.patch(obj, {"metadata": {"labels": {"mark": value}}})


async def test_lists_in_pages_and_then_follows(plane, proxy):
    a, b, *_ = create(plane, *"abcde", cpu="1")
    async with mirrored(proxy) as mirror:
        assert mirror.changes == ["+a", "+b", "+c", "+d", "+e"]
        relabel(plane, a)
        plane.api.delete(b)
        await until(lambda: mirror.changes[-1] == "-b")
    assert len(proxy.requests) == 4  # Three pages and a watch.
    for name in "a", "c":
        cached, stored = mirror.objects[name], plane.api.get(pod(name))
        del stored["metadata"]["managedFields"]
        assert type(cached) is Pod
        assert json.loads(bytes(cached.source.raw)) == stored


async def test_an_expired_continue_token_ends_in_one_whole_list(plane, proxy):
    create(plane, *"abcde")
    expiry = proxy.fail("GET", "continue=", 410, 1000)
    async with mirrored(proxy) as mirror:
        assert mirror.changes == ["+a", "+b", "+c", "+d", "+e"]
    assert expiry.count == 1


async def test_a_relist_reports_what_was_missed(plane, proxy):
    _, changed, gone, reborn = create(plane, "same", "changed", "gone", "reborn")
    async with mirrored(proxy) as mirror:
        await until(lambda: len(proxy.requests) == 3)
        gap = proxy.hold("GET", LIST)
        proxy.expire_watches()
        await until(lambda: gap.count)
        relabel(plane, changed)
        plane.api.delete(gone)
        plane.api.delete(reborn)
        create(plane, "reborn", "fresh")
        mirror.changes.clear()
        gap.release()
        await until(lambda: mirror.changes)
        assert mirror.changes == ["-gone", "~changed", "+fresh", "-reborn", "+reborn"]


async def test_a_dropped_watch_resumes_without_a_list(plane, proxy):
    async with mirrored(proxy) as mirror:
        create(plane, "a")
        await until(lambda: mirror.changes)
        lists, refusal = proxy.hold("GET", LIST), proxy.fail("GET", WATCH, 429, 1, 1)
        proxy.drop_watches()
        create(plane, "b")
        await until(lambda: len(mirror.changes) > 1)
        assert (mirror.changes, lists.count, refusal.count) == (["+a", "+b"], 0, 1)


async def test_a_silent_connection_is_given_up(plane, proxy, monkeypatch, caplog):
    monkeypatch.setattr(watching, "WATCH_SECONDS", (1, 1))
    monkeypatch.setattr(watching, "GRACE_SECONDS", 0.2)
    async with mirrored(proxy) as mirror:
        await until(lambda: len(proxy.requests) > 1)
        proxy.cut()
        create(plane, "a")
        await until(lambda: any("no answer" in getattr(r, "error", "") for r in caplog.records))
        proxy.mend()
        await until(lambda: mirror.changes == ["+a"])


async def test_refresh_waits_for_a_list_that_started_later(plane, proxy):
    create(plane, *"bcd")
    async with mirrored(proxy) as mirror:
        proxy.hold("GET", WATCH)
        second_page = proxy.hold("GET", "continue=")
        early = asyncio.create_task(mirror.watcher.refresh())
        await until(lambda: second_page.count)
        create(plane, "a")
        second_page.release()
        await mirror.watcher.refresh()
        assert mirror.changes == ["+b", "+c", "+d", "+a"]
        await early


async def test_an_undecodable_object_spoils_no_other(plane, proxy):
    proxy.rewrite(b'"cpu":"7"', b'"cpu":"lots"')
    (listed,) = create(plane, "listed", cpu="7")
    async with mirrored(proxy) as mirror:
        create(plane, "watched", cpu="7")
        create(plane, "fine")
        await until(lambda: "fine" in mirror.objects)
        assert list(map(type, mirror.objects.values())) == [Undecodable, Undecodable, Pod]
        bad = mirror.objects["listed"]
        assert (bad.kind, bad.metadata.uid) == ("Pod", listed["metadata"]["uid"])
        assert "spec.containers[0].resources.requests" in bad.problem
        plane.api.delete(listed)
        await until(lambda: mirror.changes[-1] == "-listed")


async def test_a_garbled_event_leads_to_a_new_list(plane, proxy):
    proxy.rewrite(b'{"type":"ADDED"', b"<html>")
    async with mirrored(proxy) as mirror:
        create(plane, "a")
        await until(lambda: mirror.changes == ["+a"])


async def test_an_object_that_leaves_the_selection_is_deleted(plane):
    a, _ = create(plane, "a", "b")
    async with mirrored(plane, field_selector="status.phase!=Failed") as mirror:
        plane.api.patch(a, {"status": {"phase": "Failed"}}, "status")
        await until(lambda: mirror.changes == ["+a", "+b", "-a"])


async def test_a_kind_that_comes_and_goes(plane):
    async with mirrored(plane, GroupKind("example.com", "Widget")) as mirror:
        assert not mirror.objects
        definition = plane.api.create(WIDGETS)
        await until(lambda: ("example.com/v2", "Widget") in plane.api.kinds())
        plane.api.create(
            {"apiVersion": "example.com/v2", "kind": "Widget", "metadata": {"name": "w"}}
        )
        await until(lambda: mirror.objects)
        assert mirror.objects["w"].api_version == "example.com/v2"
        plane.api.delete(definition)
        await until(lambda: not mirror.objects)


async def test_it_outlasts_a_restart_of_the_server(plane):
    a, _ = create(plane, "a", "b")
    async with mirrored(plane) as mirror:
        await asyncio.to_thread(plane.restart_api_server)
        plane.api.delete(a)
        create(plane, "c")
        await until(lambda: set(mirror.objects) == {"b", "c"})


async def test_after_churn_and_faults_the_cache_equals_a_fresh_list(plane, proxy):
    dice, alive = random.Random(1), {}
    faults = [
        proxy.drop_watches,
        proxy.expire_watches,
        lambda: proxy.fail("GET", "pods", dice.choice([410, 429, 500]), 1),
        lambda: proxy.lose_reply("GET", "pods", 2),
    ]

    def churn():
        for step in range(300):
            name = f"pod-{dice.randrange(12)}"
            if name not in alive:
                (alive[name],) = create(plane, name)
            elif dice.random() < 0.5:
                relabel(plane, alive[name], str(step))
            else:
                plane.api.delete(alive.pop(name))
            if dice.random() < 0.06:
                dice.choice(faults)()

    async with mirrored(proxy) as mirror:
        await asyncio.to_thread(churn)
        stored = {
            each["metadata"]["name"]: each["metadata"] for each in plane.api.list("v1", "Pod")
        }
        expected = {name: meta["resourceVersion"] for name, meta in stored.items()}
        cache = mirror.objects.items
        await until(lambda: {n: obj.metadata.resource_version for n, obj in cache()} == expected)


async def test_a_cache_that_cannot_be_followed_is_not_synced(plane, proxy, monkeypatch):
    monkeypatch.setattr(watching, "STALE_SECONDS", 0.3)
    async with mirrored(proxy) as mirror:
        refusals = proxy.fail("GET", "/pods", 403, times=1e9)
        proxy.drop_watches()
        await until(lambda: not mirror.watcher.is_synced)
        refusals.times = 0
        await until(lambda: mirror.watcher.is_synced)
