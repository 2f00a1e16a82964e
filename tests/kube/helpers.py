import asyncio
from contextlib import asynccontextmanager, suppress

from kuberth.kube.api import Api
from kuberth.kube.connection import connect

WIDGETS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgetry.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"kind": "Widget", "plural": "widgetry"},
        "versions": [
            {
                "name": "v2",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


def api_for(kubeconfig, qps=0, burst=1, **options):
    return Api(connect(str(kubeconfig)), qps=qps, burst=burst, **options)


@asynccontextmanager
async def running(work):
    task = asyncio.create_task(work)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


async def until(probe):
    async with asyncio.timeout(60):
        while not (found := probe()):
            await asyncio.sleep(0.01)
    return found
