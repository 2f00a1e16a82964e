import asyncio
import json
import time

import pytest

from kuberth.kube import backoff as waiting
from kuberth.kube.errors import FencedError, NoReplyError, StatusError
from kuberth.kube.resources import Resource, resource_of
from kuberth.objects.kinds import VIEWS
from tests.kube.helpers import api_for, until

MAPS = Resource("v1", "ConfigMap", "configmaps", True)
ALL, ONE = MAPS.path("default"), MAPS.path("default", "one")
BODY = {"metadata": {"name": "one"}}


def statuses(proxy, method):
    return [each.status for each in proxy.requests if each.method == method]


def test_built_in_kinds_are_where_the_server_says(plane):
    not_served = "DeviceTaintRule", "ScaledObject"
    for view in (each for kind, each in VIEWS.items() if kind.kind not in not_served):
        resource = resource_of(view)
        namespace = "default" if view.NAMESPACED else None
        expected = plane.api.collection(resource.api_version, resource.kind, namespace)
        assert resource.path("default") == expected
        assert plane.api.request("GET", expected)["kind"] == f"{resource.kind}List"
    assert MAPS.path("a/b", "c?d") == "/api/v1/namespaces/a%2Fb/configmaps/c%3Fd"


async def test_each_verb(plane):
    seen = []
    async with api_for(plane.kubeconfig(), observe=lambda *call: seen.append(call[:2])) as api:
        made = json.loads(await api.create(ALL, BODY))
        await api.update(ONE, made | {"data": {"a": "1"}})
        await api.patch(ONE, {"data": {"b": "2"}})
        assert json.loads(await api.get(ONE))["data"] == {"a": "1", "b": "2"}
        replaced = await api.patch(ONE, {"data": {"$patch": "replace", "c": "3"}}, strategic=True)
        assert json.loads(replaced)["data"] == {"c": "3"}
        with pytest.raises(StatusError) as caught:
            await api.delete(ONE, uid="another")
        assert (caught.value.status, caught.value.reason) == (409, "Conflict")
        await api.delete(ONE, uid=made["metadata"]["uid"])
    assert seen[0] == ("POST", "201")
    assert seen[-2:] == [("DELETE", "409"), ("DELETE", "200")]


async def test_only_failures_that_invite_it_are_retried(proxy):
    async with api_for(proxy.kubeconfig()) as api:
        proxy.fail("POST", "configmaps", 429, 1)
        proxy.fail("POST", "configmaps", 503, 1, retry_after=1)
        start = time.monotonic()
        await api.create(ALL, BODY)
        assert time.monotonic() - start >= 1
        assert statuses(proxy, "POST") == [429, 503, 201]

        # The last one asks for a longer wait than the deadline allows.
        for status, retry_after in (500, None), (409, None), (504, 1), (429, 3600):
            proxy.fail("PUT", "configmaps", status, 1, retry_after)
            with pytest.raises(StatusError, match=str(status)):
                await api.update(ONE, BODY)
        assert statuses(proxy, "PUT") == [500, 409, 504, 429]


async def test_a_write_whose_reply_is_lost_is_not_sent_again(proxy):
    async with api_for(proxy.kubeconfig()) as api:
        writes = {
            "POST": lambda: api.create(ALL, BODY),
            "PUT": lambda: api.update(ONE, BODY),
            "PATCH": lambda: api.patch(ONE, BODY),
            "DELETE": lambda: api.delete(ONE),
        }
        for method, write in writes.items():
            await api.get(ALL)  # aiohttp is readiest to resend on a connection that was kept alive.
            proxy.lose_reply(method, "configmaps", 1)
            with pytest.raises(NoReplyError):
                await write()
            assert statuses(proxy, method) == [201 if method == "POST" else 200]


async def test_every_call_has_a_deadline(proxy):
    async with api_for(proxy.kubeconfig()) as api:
        proxy.cut()
        for call in api.get(ALL, timeout=0.1), api.create(ALL, BODY, timeout=0.1):
            with pytest.raises(NoReplyError, match="no answer in time"):
                await call
        proxy.mend()
        assert await api.get(ALL)


async def test_the_fence(proxy):
    answers = []
    async with api_for(proxy.kubeconfig(), fence=lambda: answers.pop(0)) as api:
        assert await api.get(ALL)

        # It closes at once, while connecting, and before a retry.
        proxy.fail("POST", "configmaps", 429, 1)
        for answers[:] in [0], [60, 0], [60, 60, 0]:
            with pytest.raises(FencedError):
                await api.create(ALL, BODY)
            assert not answers
        assert statuses(proxy, "POST") == [429]

        answers[:] = 60, 0.1
        proxy.hold("POST", "configmaps")
        with pytest.raises(NoReplyError):
            await api.create(ALL, BODY, timeout=3600)


async def test_the_fence_is_asked_after_the_rate_limit(proxy):
    allowed = 60
    async with api_for(proxy.kubeconfig(), qps=0.5, burst=1, fence=lambda: allowed) as api:
        first = asyncio.create_task(api.create(ALL, BODY))
        second = asyncio.create_task(api.delete(ONE))
        await until(first.done)
        allowed = 0
        with pytest.raises(FencedError):
            await second
    assert [each.method for each in proxy.requests] == ["POST"]


def test_the_bucket_gives_a_burst_and_then_its_rate(monkeypatch):
    now = 0
    monkeypatch.setattr(waiting.time, "monotonic", lambda: now)
    bucket = waiting.TokenBucket(rate=2, burst=2)
    assert [bucket.reserve() for _ in range(4)] == [0, 0, 0.5, 1]
    now = 100
    assert [bucket.reserve() for _ in range(3)] == [0, 0, 0.5]


def test_backoff_doubles_up_to_its_limit():
    for failures, longest in (1, 1), (2, 2), (4, 8), (10_000, 30):
        pauses = {waiting.backoff(failures, 1, 30) for _ in range(20)}
        assert len(pauses) > 1
        assert all(longest / 2 <= pause <= longest for pause in pauses)
