"""The chart's objects on a real API server, and its containers as local processes."""

import os
import re
import ssl
import sys
import tempfile
from base64 import b64decode, b64encode
from pathlib import Path

from tests.builders import new, resource
from tests.controlplane.processes import free_ports
from tests.deploy.chart import NAMESPACE, container_of, render, templates
from tests.serve.running import call, unverified

# The hosts that the chart leaves at their default, which is every address.
_LOOPBACK = {"pods": ["--bind-address=127.0.0.1"], "estimator": ["--server-address=127.0.0.1"]}


class Release:
    def __init__(self, plane, release="kuberth", **values):
        self.plane, self.api, self.objects = plane, plane.api, render(release, **values)
        wanted = {each["metadata"].get("namespace", NAMESPACE) for each in self.objects}
        present = {each["metadata"]["name"] for each in self.api.list("v1", "Namespace")}
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.add(*(resource("v1", "Namespace", name, labels=labels) for name in wanted - present))
        for each in self.objects:
            path = self.api.path(each).rpartition("/")[0]
            self.api.request("POST", f"{path}?fieldValidation=Strict", each)

    def add(self, *objects):
        return [self.api.create(new(each)) for each in objects]

    def secret(self, name, files):
        data = {key: b64encode(path.read_bytes()).decode() for key, path in files.items()}
        self.add(resource("v1", "Secret", name, NAMESPACE, data=data))

    def tls_secret(self, name, keys=("tls.crt", "tls.key", "ca.crt")):
        paths = *self.plane.authority.issue(name), self.plane.authority.certificate
        self.secret(name, dict(zip(keys, paths, strict=True)))

    def user(self, account):
        """The name by which the control plane knows that service account's token."""
        path = self.api.path(resource("v1", "ServiceAccount", account, NAMESPACE))
        answer = self.api.request("POST", f"{path}/token", {"spec": {}})
        self.plane.tokens[user := _user(account)] = answer["status"]["token"]
        return user

    def may(self, account, verb, resource, group="", **attributes):
        attributes |= {"verb": verb, "resource": resource, "group": group}
        spec = {"user": _user(account), "resourceAttributes": attributes}
        path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
        return self.api.request("POST", path, {"spec": spec})["status"]["allowed"]

    def holder(self, namespace, lease):
        found = self.api.get(resource("coordination.k8s.io/v1", "Lease", lease, namespace))
        return found["spec"].get("holderIdentity")

    def start(self, *deployments):
        """One replica of each, once its probes answer."""
        replicas = [Replica(self, templates(self.objects)[name]) for name in deployments]
        for each in replicas:
            each.pass_probes()
        return replicas


class Replica:
    """In a kubelet's place, it turns volumes into folders, and gives each port a free one."""

    def __init__(self, release, template):
        self.plane, spec = release.plane, template["spec"]
        self.container = container = container_of(template)
        args, volumes = container["args"], {each["name"]: each for each in spec["volumes"]}
        folders = {
            m["mountPath"]: self._fill(volumes[m["name"]]) for m in container["volumeMounts"]
        }
        mounted = re.compile(f"(?<==)({'|'.join(folders)})(?=/)")
        args = [mounted.sub(lambda found: folders[found[0]], each) for each in args]
        self.ports = {}
        for port, free in zip(container["ports"], free_ports(3), strict=False):
            self.ports[port["name"]] = free
            args = [re.sub(f"(?<=[=:]){port['containerPort']}$", str(free), each) for each in args]
        args = [each.replace("=:", "=127.0.0.1:") for each in args] + _LOOPBACK.get(args[1], [])
        if account := spec.get("serviceAccountName"):
            args.append(f"--kubeconfig={self.plane.kubeconfig(release.user(account))}")
        environment = os.environ | {"POD_NAME": "replica-0", "TMPDIR": folders["/tmp"]}
        self.process = self.plane.spawn(sys.executable, "-m", "kuberth", *args, env=environment)

    def pass_probes(self):
        for name in ("startupProbe", "livenessProbe", "readinessProbe"):
            probe = self.container[name]["httpGet"]
            tls = unverified() if probe["scheme"] == "HTTPS" else None
            asked = self.ports[probe["port"]], probe["path"], tls
            self.process.until(lambda asked=asked: call(*asked).status == 200, name)

    def get(self, path, user=None, verify=False):
        trust = ssl.create_default_context(cafile=self.plane.authority.certificate)
        tls = trust if verify else unverified()
        return call(self.ports["https"], path, tls, self.plane.tokens.get(user))

    def wait(self, what, obj, probe):
        return self.process.until(lambda: probe(self.plane.api.get(obj)), what)

    def stop(self):
        """It must end cleanly, and never have been refused or warned of an idle flag."""
        self.process.terminate()
        assert self.process.wait(30) == 0, self.process.output()
        log = self.process.output()
        assert "replica-0" in log
        assert not re.search(r"(?i)forbidden|[ =:]403[ :]|has no effect", log), log

    def _fill(self, volume):
        folder, files = Path(tempfile.mkdtemp(dir=self.plane.folder)), {}
        if source := volume.get("configMap"):
            data = self._data("ConfigMap", source["name"])
            files = {key: text.encode() for key, text in data.items()}
        elif source := volume.get("secret"):
            data = self._data("Secret", source["secretName"])
            items = source.get("items") or [{"key": key, "path": key} for key in data]
            files = {each["path"]: b64decode(data[each["key"]]) for each in items}
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return str(folder)

    def _data(self, kind, name):
        return self.plane.api.get(resource("v1", kind, name, NAMESPACE))["data"]


def _user(account):
    return f"system:serviceaccount:{NAMESPACE}:{account}"
