"""The HTTP handlers for health probes, metrics, /configz and a controller's own routes."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec
from aiohttp import web

from kuberth.serve.metrics import HealthMetrics
from kuberth.serve.routes import Route

Checks = Mapping[str, Callable[[], bool]]


class Site(NamedTuple):
    """All that a process shows on its ports."""

    live: Checks
    ready: Checks
    """The checks that /readyz makes beside those in `live`."""
    metrics: Callable[[], bytes]
    configz: object
    routes: Sequence[Route]


def health(site: Site, slis: HealthMetrics) -> list[web.RouteDef]:
    """Return /healthz, /livez and /readyz, which answer as Kubernetes' own components do."""
    live = {"ping": lambda: True, **site.live}
    probes = {"healthz": live, "livez": live, "readyz": {**live, **site.ready}}
    routes = [_probe(name, checks, slis) for name, checks in probes.items()]
    for name, checks in probes.items():
        routes += [_probe(f"{name}/{each}", {each: check}) for each, check in checks.items()]
    return routes


def _probe(name: str, checks: Checks, slis: HealthMetrics | None = None) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        excluded = request.query.getall("exclude", [])
        passed = {each: check() for each, check in checks.items() if each not in excluded}
        if slis:
            slis.record(name, passed)
        is_ok = all(passed.values())
        if is_ok and "verbose" not in request.query:
            return web.Response(text="ok")
        lines = [f"[+]{each} ok\n" if ok else f"[-]{each} failed\n" for each, ok in passed.items()]
        lines.append(f"{name} check {'passed' if is_ok else 'failed'}\n")
        return web.Response(text="".join(lines), status=200 if is_ok else 500)

    return web.get(f"/{name}", handle)


def metrics(site: Site, slis: HealthMetrics) -> list[web.RouteDef]:
    return [_exposition("/metrics", site.metrics), _exposition("/metrics/slis", slis.text)]


def _exposition(path: str, text: Callable[[], bytes]) -> web.RouteDef:
    async def handle(_: web.Request) -> web.Response:
        kind = "text/plain; version=0.0.4; charset=utf-8"
        return web.Response(body=text(), headers={"Content-Type": kind})

    return web.get(path, handle)


def private(site: Site) -> list[web.RouteDef]:
    """Return /configz and the controller's routes, which only the secure port may serve."""

    async def configz(_: web.Request) -> web.Response:
        return _json(site.configz)

    return [web.get("/configz", configz), *map(_controllers_own, site.routes)]


def _controllers_own(route: Route) -> web.RouteDef:
    async def handle(request: web.Request) -> web.Response:
        if (answer := await route.answer(request.match_info)) is None:
            raise web.HTTPNotFound
        return _json(answer)

    return web.get(route.path, handle)


def _json(value: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), content_type="application/json")
