"""A real etcd and kube-apiserver on loopback, with whatever else a test starts beside them."""

import itertools
import json
import secrets
import ssl
import tempfile
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.controlplane.binaries import binary
from tests.controlplane.certificates import Authority, KeyPair
from tests.controlplane.client import ApiError, Client
from tests.controlplane.processes import Process, eventually, free_ports

# Each of these leaves work for a controller or a kubelet, and none runs by default.
_UNATTENDED = "ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection"

# The API server makes these for itself, some of them only after it has said that it is ready.
_SYSTEM_KINDS = {"APIService", "FlowSchema", "PriorityLevelConfiguration", "IPAddress"}
_DEFINITION = "CustomResourceDefinition"
_CONTAINERS = (_DEFINITION, "Namespace")


class ControlPlane:
    """A context manager. Its processes, connections and files all end with it.

    `flags` are for the API server, and override ours. `users` gives the groups of further users,
    who each get a token, and have only the rights that RBAC objects grant them.
    """

    def __init__(self, flags=(), users=None):
        self.flags = list(flags)
        self._groups = {"admin": ["system:masters"], **(users or {})}
        self.tokens = {user: secrets.token_hex(16) for user in self._groups}
        self._serial = itertools.count()
        self._lifetime, self._since_wipe = ExitStack(), ExitStack()

    def __enter__(self):
        with ExitStack() as undo:
            undo.push(self)
            self._start()
            undo.pop_all()
        return self

    def __exit__(self, *_):
        with self._lifetime:
            self._since_wipe.close()

    @property
    def url(self) -> str:
        return f"https://127.0.0.1:{self.port}"

    def client(self, user: str | KeyPair = "admin", port: int | None = None) -> Client:
        """For a user's name or a certificate. Another port reaches another server of ours."""
        return self._since_wipe.enter_context(closing(self._connect(user, port or self.port)))

    def kubeconfig(self, user: str | KeyPair = "admin") -> Path:
        if isinstance(user, KeyPair):
            proof = {"client-certificate": str(user.certificate), "client-key": str(user.key)}
        else:
            proof = {"token": self.tokens[user]}
        cluster = {"server": self.url, "certificate-authority": str(self.authority.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": proof}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        return self.write("kubeconfig", json.dumps(config))

    def write(self, name: str, text: str) -> Path:
        path = self._new_path(name)
        path.write_text(text)
        return path

    def spawn(self, *argv, **options) -> Process:
        """Run a program, with Popen's options, until the next `wipe` at the latest."""
        return self._since_wipe.enter_context(self._process(*argv, **options))

    def start_scheduler(self, *flags, config=None, user="admin") -> Process:
        """`config` holds fields of a KubeSchedulerConfiguration."""
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
        } | (config or {})
        kubeconfig = {"kubeconfig": str(self.kubeconfig(user))}
        config["clientConnection"] = config.get("clientConnection", {}) | kubeconfig
        path = self.write("scheduler.json", json.dumps(config))
        return self.spawn(binary("kube-scheduler"), f"--config={path}", *self._serving(0), *flags)

    def start_controllers(self, *names, flags=()) -> Process:
        """kube-controller-manager, with only these controllers, such as `replicaset`."""
        return self.spawn(
            binary("kube-controller-manager"),
            f"--kubeconfig={self.kubeconfig()}",
            f"--controllers={','.join(names)}",
            "--leader-elect=false",
            *self._serving(0),
            *flags,
        )

    def start_api_server(self):
        """On the same port and data each time."""
        if self._api_server is None:
            process = self._process(binary("kube-apiserver"), *self._api_flags(), *self.flags)
            self._api_server = self._lifetime.enter_context(process)
            process.until(self._is_ready, "the API server was ready", seconds=180, pause=0.1)

    def stop_api_server(self):
        if self._api_server is not None:
            self._api_server.stop()
            self._api_server = None

    def restart_api_server(self):
        self.stop_api_server()
        self.start_api_server()

    def wipe(self):
        """End what was spawned, and delete every object that was not there at the start."""
        self._since_wipe.close()
        self.start_api_server()
        added = [obj for obj in self._objects() if obj["metadata"]["uid"] not in self._pristine]
        for obj in sorted(added, key=lambda obj: obj["kind"] in _CONTAINERS):
            if not _is_the_servers_own(obj):
                self.api.erase(obj)
        if groups := {obj["spec"]["group"] for obj in added if obj["kind"] == _DEFINITION}:
            eventually(lambda: not groups & self._groups_in_use(), "the definitions had gone")

    def _start(self):
        folder = self._lifetime.enter_context(tempfile.TemporaryDirectory(prefix="kuberth-"))
        self.folder = Path(folder)
        self.port, self._etcd_port, peer_port = free_ports(3)
        clients, peers = (f"http://127.0.0.1:{port}" for port in (self._etcd_port, peer_port))
        etcd = self._process(
            binary("etcd"),
            f"--data-dir={self.folder / 'etcd'}",
            "--unsafe-no-fsync",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        self._lifetime.enter_context(etcd)
        self.authority = Authority(self.folder / "pki")
        self._server_pair, self._signing_key = (
            self.authority.issue("server"),
            self.authority.new_key(),
        )
        self.api = self._lifetime.enter_context(closing(self._connect("admin", self.port)))
        self._api_server = None
        self.start_api_server()
        self._pristine = {obj["metadata"]["uid"] for obj in self._objects()}

    def _api_flags(self):
        users = (f'{self.tokens[u]},{u},{u},"{",".join(g)}"\n' for u, g in self._groups.items())
        return [
            *self._serving(self.port),
            f"--etcd-servers=http://127.0.0.1:{self._etcd_port}",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.write('tokens.csv', ''.join(users))}",
            f"--client-ca-file={self.authority.certificate}",
            "--service-account-issuer=kuberth-tests",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            f"--disable-admission-plugins={_UNATTENDED}",
            "--enable-priority-and-fairness=false",
        ]

    def _serving(self, port):
        return [
            "--bind-address=127.0.0.1",
            f"--secure-port={port}",
            f"--tls-cert-file={self._server_pair.certificate}",
            f"--tls-private-key-file={self._server_pair.key}",
        ]

    def _connect(self, user, port):
        context = ssl.create_default_context(cafile=self.authority.certificate)
        if isinstance(user, KeyPair):
            context.load_cert_chain(*user)
            return _Client(port, context)
        return _Client(port, context, self.tokens[user])

    def _is_ready(self):
        with suppress(ApiError):
            self.api.request("GET", "/readyz")
            return self.api.request("GET", "/api/v1/namespaces/default/services/kubernetes")

    def _objects(self):
        for api_version, kind in self.api.kinds():
            if kind not in _SYSTEM_KINDS:
                with suppress(ApiError):  # Its definition may be on its way out.
                    yield from self.api.list(api_version, kind)

    def _groups_in_use(self):
        stored = self.api.list("apiextensions.k8s.io/v1", _DEFINITION)
        served = self.api.request("GET", "/apis")["groups"]
        return {each["spec"]["group"] for each in stored} | {each["name"] for each in served}

    def _process(self, program, *arguments, **options):
        log = self._new_path(f"{Path(program).name}.log")
        return Process([program, *arguments], log, **options)

    def _new_path(self, name):
        return self.folder / f"{next(self._serial)}-{name}"


class _Client(Client):
    def create(self, obj):
        """A definition comes back ready for use."""
        stored = super().create(obj)
        if obj["kind"] != _DEFINITION:
            return stored

        def established():
            found = self.get(stored)["status"]["conditions"] or ()
            return any((c["type"], c["status"]) == ("Established", "True") for c in found) and found

        # The server holds up each creation while its definition is younger than five seconds.
        aged = {"lastTransitionTime": "2025-01-01T00:00:00Z"}
        conditions = [each | aged for each in eventually(established, "a definition")]
        return self.patch(stored, {"status": {"conditions": conditions}}, "status")


def _is_the_servers_own(obj):
    """It writes the status of definitions, and of what evictions touch, without owning those."""
    writes = obj["metadata"].get("managedFields", ())
    is_ours = obj["kind"] in (_DEFINITION, "Pod", "PodDisruptionBudget")
    return not is_ours and any(w["manager"] == "kube-apiserver" for w in writes)
