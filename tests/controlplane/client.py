"""Just enough of a Kubernetes client, independent of the one under test."""

import http.client
import json
import select
import ssl
from contextlib import suppress

MERGE = "application/merge-patch+json"


class ApiError(Exception):
    def __init__(self, status: int, message: str):
        super().__init__(f"{status}: {message}")
        self.status = status


class Client:
    """Objects are plain manifests. It keeps one connection, so each thread needs its own client."""

    def __init__(self, port: int, context: ssl.SSLContext, token: str | None = None):
        self._connection = http.client.HTTPSConnection(
            "127.0.0.1", port, context=context, timeout=120
        )
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._plurals = {}

    def close(self):
        self._connection.close()

    def request(self, method, path, body=None, content_type="application/json"):
        """The answer, decoded if it is JSON."""
        connection = self._connection
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            self.close()  # The server has hung up since the last request.
        headers = self._headers | {"Content-Type": content_type}
        try:
            connection.request(method, path, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            answer = response.read().decode()
        except (OSError, http.client.HTTPException) as error:
            self.close()
            raise ConnectionError(f"{method} {path}: {error}") from error
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {answer}")
        is_json = response.headers.get_content_type() == "application/json"
        return json.loads(answer) if is_json else answer

    def collection(self, api_version, kind, namespace=None) -> str:
        if (api_version, kind) not in self._plurals:
            for resource in self._resources(api_version):
                self._plurals[api_version, resource["kind"]] = resource["name"]
        scope = f"/namespaces/{namespace}" if namespace else ""
        return f"{_root(api_version)}{scope}/{self._plurals[api_version, kind]}"

    def path(self, obj) -> str:
        return f"{self._collection_of(obj)}/{obj['metadata']['name']}"

    def create(self, obj):
        """Also gives it the `status` and the `deletionTimestamp` that the server would drop."""
        stored = self.request("POST", self._collection_of(obj), obj)
        if obj.get("status") and obj["kind"] != "Node":
            stored = self.patch(stored, {"status": obj["status"]}, "status")
        if "deletionTimestamp" in obj["metadata"]:
            stored = self.delete(stored, grace_seconds=3600)
        return stored

    def get(self, obj):
        return self.request("GET", self.path(obj))

    def list(self, api_version, kind, namespace=None):
        items = self.request("GET", self.collection(api_version, kind, namespace))["items"]
        return [{"apiVersion": api_version, "kind": kind} | item for item in items]

    def patch(self, obj, changes, subresource=None):
        """A JSON merge patch."""
        path = self.path(obj) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, changes, MERGE)

    def delete(self, obj, grace_seconds=0):
        return self.request("DELETE", f"{self.path(obj)}?gracePeriodSeconds={grace_seconds}")

    def erase(self, obj):
        """Delete it whatever its finalizers say, and whether or not it still exists."""
        try:
            if obj["metadata"].get("finalizers"):
                self.patch(obj, {"metadata": {"finalizers": None}})
            self.request("DELETE", self.path(obj), _AT_ONCE)
            if obj["kind"] == "Namespace":
                emptied = self.get(obj) | {"spec": {"finalizers": []}}
                self.request("PUT", f"{self.path(obj)}/finalize", emptied)
        except ApiError as error:
            if error.status != 404:
                raise

    def kinds(self):
        """Every `(apiVersion, kind)` that can be listed and deleted."""
        groups = self.request("GET", "/apis")["groups"]
        found = []
        for version in ("v1", *(group["preferredVersion"]["groupVersion"] for group in groups)):
            with suppress(ApiError):  # The group of a definition that was just deleted.
                resources = self._resources(version)
                found += [(version, r["kind"]) for r in resources if "delete" in r["verbs"]]
        return found

    def _collection_of(self, obj):
        return self.collection(obj["apiVersion"], obj["kind"], obj["metadata"].get("namespace"))

    def _resources(self, api_version):
        resources = self.request("GET", _root(api_version))["resources"]
        return [each for each in resources if "/" not in each["name"]]


_AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}


def _root(api_version):
    return "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
