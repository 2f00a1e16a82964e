"""/debug/pprof/ for Python. Profiles are folded stacks, as speedscope and flamegraph.pl read."""

import asyncio
import signal
import sys
import threading
import time
import traceback
import tracemalloc
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from types import FrameType

from aiohttp import web

_INDEX = """\
profile?seconds=30  milliseconds in each stack of each thread that was not waiting
heap?seconds=30     bytes allocated in that time by each stack, and not freed by its end
threads             where each thread and each asyncio task is now
"""
_PERIOD = 0.01
_LONGEST = 600
_HEAP_DEPTH = 16
# The innermost functions of an idle event loop, a wait, a thread pool and the watchdog.
_WAITING = {"select", "wait", "_worker", "_watch"}


def profiling() -> list[web.RouteDef]:
    """Return the routes under /debug/pprof/. Only one profile can be taken at a time."""
    busy = asyncio.Lock()

    def timed(name: str, profile: Callable[[float], Awaitable[Counter[str]]]) -> web.RouteDef:
        async def handle(request: web.Request) -> web.Response:
            seconds = _seconds(request.query.get("seconds", "30"))
            if busy.locked():
                raise web.HTTPConflict(text="Another profile is being taken\n")
            async with busy:
                stacks = (await profile(seconds)).most_common()
            return web.Response(text="".join(f"{stack} {weight}\n" for stack, weight in stacks))

        return web.get(f"/debug/pprof/{name}", handle)

    return [
        web.get("/debug/pprof{slash:/?}", _index),
        web.get("/debug/pprof/{name:threads|goroutine}", _threads),
        timed("profile", _cpu),
        timed("heap", _heap),
    ]


def _seconds(text: str) -> float:
    try:
        if 0 < (seconds := float(text)) <= _LONGEST:
            return seconds
    except ValueError:
        pass
    raise web.HTTPBadRequest(text=f"seconds must be a number above 0, up to {_LONGEST}\n")


async def _index(_: web.Request) -> web.Response:
    return web.Response(text=_INDEX)


async def _threads(_: web.Request) -> web.Response:
    names, blocks = _thread_names(), []
    for thread, frame in sys._current_frames().items():
        blocks.append([f"thread {names.get(thread)}\n", *traceback.format_stack(frame)])
    for task in asyncio.all_tasks():
        stack = traceback.StackSummary.extract(_awaiting(task.get_coro()))
        blocks.append([f"task {task.get_name()}\n", *stack.format()])
    return web.Response(text="\n".join(map("".join, blocks)))


def _awaiting(coroutine: object) -> Iterator[tuple[FrameType, int]]:
    """A task's own `get_stack` gives only the outermost frame."""
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame, frame.f_lineno
        coroutine = getattr(coroutine, "cr_await", None)


async def _cpu(seconds: float) -> Counter[str]:
    """Samples on a timer signal, as a sampling thread would see only where the GIL is let go."""
    stacks: Counter[str] = Counter()
    names, last = _thread_names(), time.monotonic()

    def sample(_: int, interrupted: FrameType | None) -> None:
        nonlocal last
        before, last = last, time.monotonic()
        for thread, frame in (sys._current_frames() | {threading.get_ident(): interrupted}).items():
            if frame and frame.f_code.co_name not in _WAITING:
                calls = [_called(each) for each, _ in traceback.walk_stack(frame)]
                stack = ";".join([names.get(thread, "thread"), *reversed(calls)])
                stacks[stack] += round((last - before) * 1000)

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, _PERIOD, _PERIOD)
    try:
        await asyncio.sleep(seconds)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return stacks.copy()  # A last signal may still be on its way.


async def _heap(seconds: float) -> Counter[str]:
    tracemalloc.start(_HEAP_DEPTH)
    try:
        await asyncio.sleep(seconds)
        snapshot = tracemalloc.take_snapshot()
    finally:
        tracemalloc.stop()
    kept = snapshot.statistics("traceback")
    return Counter({";".join(map(str, each.traceback)): each.size for each in kept})


def _called(frame: FrameType) -> str:
    return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}"


def _thread_names() -> dict[int | None, str]:
    return {thread.ident: thread.name for thread in threading.enumerate()}
