"""A controller that, while it leads, signs one ConfigMap after another. Run it as a program."""

import argparse
import asyncio
import logging
import sys
import time
from contextlib import suppress

from kuberth.cli.serving import add_runtime_arguments, runtime_options
from kuberth.kube.errors import KubeError
from kuberth.kube.workqueue import WorkQueue
from kuberth.objects.errors import InputError
from kuberth.serve.options import ElectionOptions, Options, ServingOptions
from kuberth.serve.routes import Access, Route
from kuberth.serve.runtime import serve

log = logging.getLogger("kuberth.tiny")


class Tiny:
    def __init__(self, runtime, writer, fault):
        self._api, self._writer, self._fault = runtime.api, writer, fault
        self.is_ready = False
        runtime.queues.append(queue := WorkQueue("chores"))
        queue.add("sweep")
        self.routes = [Route("/debug/notes/{namespace}/{name}", _access, _note)]

    async def follow(self):
        self.is_ready = self._fault != "unready"
        if self._fault == "thread":
            await asyncio.to_thread(time.sleep, 600)
        await asyncio.Event().wait()

    async def lead(self):
        try:
            await self._sign("first")
            if self._fault == "raise":
                raise RuntimeError("a bug\nlevel=info msg=forged")
            while self._fault == "spin":
                pass
            while True:
                await asyncio.sleep(0.1)
                await self._sign("more")
        finally:
            await asyncio.wait([self._write], timeout=2)
            self._write.cancel()
            if self._fault == "linger":
                await asyncio.sleep(1.5)
                await self._sign("last")

    async def _sign(self, word):
        body = {"metadata": {"generateName": "signed-"}, "data": {self._writer: word}}
        path = "/api/v1/namespaces/default/configmaps"
        self._write = asyncio.create_task(self._api.create(path, body))
        with suppress(KubeError):
            await asyncio.shield(self._write)
        log.info("Tried to sign")


def _access(parts):
    return Access("get", "", "configmaps", parts["namespace"], parts["name"])


async def _note(parts):
    return None if parts["name"] == "missing" else dict(parts)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--writer", default="tiny")
    parser.add_argument("--fault", choices=["unready", "thread", "raise", "spin", "linger"])
    parser.add_argument("--header-timeout", type=float, default=32)
    add_runtime_arguments(parser, Options())
    args = parser.parse_args()
    base = Options(
        election=ElectionOptions(True, "tiny", "default", 3, 2, 0.25),
        serving=ServingOptions(header_timeout=args.header_timeout),
    )
    try:
        options = runtime_options(args, base)
        return serve("tiny", options, {"size": 1}, lambda run: Tiny(run, args.writer, args.fault))
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
