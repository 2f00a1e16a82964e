"""The flags that controllers share, under kube-scheduler's names."""

import argparse
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from kuberth.cli.console import say
from kuberth.cli.go_flags import SWITCH, comma_separated, duration, go_bool
from kuberth.objects.errors import InputError
from kuberth.serve.options import KeyFiles, Options

__all__ = ["add_runtime_arguments", "duration", "go_bool", "runtime_options"]

T = TypeVar("T")


def _key_files(text: str) -> KeyFiles:
    files, _, names = text.partition(":")
    if len(pair := comma_separated(files)) != 2:
        raise argparse.ArgumentTypeError(f"{text!r} is not CERT,KEY or CERT,KEY:NAME,...")
    return KeyFiles(pair[0], pair[1], tuple(comma_separated(names)))


def _value(metavar: str, parse: Callable[[str], object] = str, **more: str) -> dict[str, Any]:
    return {"metavar": metavar, "type": parse, **more}


_FILE, _NAME, _IP = _value("FILE"), _value("NAME"), _value("IP")
_NUMBER, _DURATION = _value("N", int), _value("DURATION", duration)
_LIST = _value("A,B", comma_separated, action="extend")


class _Flag(NamedTuple):
    names: str
    syntax: Mapping[str, Any]
    fields: str
    """The dotted paths of what it sets, below its group's."""
    help: str


# Each group's title, the part of Options that it sets, and its flags.
# fmt: off
_GROUPS = {
    ("API server", ""): [
        _Flag("--kubeconfig", _FILE, "client.kubeconfig", "if not kubectl's, or the pod's own"),
        _Flag("--context", _NAME, "client.context", "the kubeconfig's context"),
        _Flag("--master", _value("URL"), "client.master", "overrides the kubeconfig's server"),
        _Flag("--kube-api-qps", _value("N", float), "client.qps", "requests a second; 0 is any"),
        _Flag("--kube-api-burst", _NUMBER, "client.burst", "requests allowed at once"),
        _Flag("--dry-run", SWITCH, "dry_run", "decide, but take no lease and write nothing"),
    ],
    ("leader election", "election."): [
        _Flag("--leader-elect", SWITCH, "enabled", "act only while holding the Lease"),
        _Flag("--leader-elect-resource-name --lock-object-name", _NAME, "name", "the Lease"),
        _Flag("--leader-elect-resource-namespace --lock-object-namespace", _NAME, "namespace",
              "the Lease's namespace"),
        _Flag("--leader-elect-lease-duration", _DURATION, "lease_duration",
              "how long a standby waits for a silent leader"),
        _Flag("--leader-elect-renew-deadline", _DURATION, "renew_deadline",
              "how long a leader goes on without a renewal"),
        _Flag("--leader-elect-retry-period", _DURATION, "retry_period", "the pause between tries"),
    ],
    ("serving", "serving."): [
        _Flag("--bind-address", _IP, "secure.host", "the address for HTTPS"),
        _Flag("--secure-port", _NUMBER, "secure.port", "the port for HTTPS; 0 is none"),
        _Flag("--address", _IP, "health.host metrics.host", "the address for plain HTTP"),
        _Flag("--port", _NUMBER, "health.port metrics.port",
              "a plain port that gives anyone health and metrics; 0 is none"),
        _Flag("--permit-port-sharing", SWITCH, "share_port", "listen with SO_REUSEPORT"),
        _Flag("--profiling", SWITCH, "profiling", "serve /debug/pprof/ on the secure port"),
        _Flag("--disabled-metrics", _LIST, "disabled_metrics", "names to leave out of /metrics"),
    ],
    ("TLS", "serving.tls."): [
        _Flag("--tls-cert-file", _FILE, "cert_file", "the certificate, if not a self-signed one"),
        _Flag("--tls-private-key-file", _FILE, "key_file", "its key"),
        _Flag("--cert-dir", _value("FOLDER"), "cert_dir", "where to keep the self-signed one"),
        _Flag("--tls-sni-cert-key", _value("CERT,KEY[:NAME,...]", _key_files, action="append"),
              "named", "a certificate for some server names; repeatable"),
        _Flag("--tls-min-version", _NAME, "min_version", "VersionTLS12 or VersionTLS13"),
        _Flag("--tls-cipher-suites", _LIST, "cipher_suites", "for TLS 1.2, by IANA's names"),
    ],
    ("authentication", "serving.authentication."): [
        _Flag("--authentication-kubeconfig", _FILE, "kubeconfig",
              "for TokenReviews, if not the main connection"),
        _Flag("--authentication-token-webhook-cache-ttl", _DURATION, "token_ttl",
              "how long to remember a TokenReview"),
        _Flag("--authentication-skip-lookup", SWITCH, "skip_lookup",
              "do not ask the cluster for the authorities that no flag gives"),
        _Flag("--authentication-tolerate-lookup-failure", SWITCH, "tolerate_lookup_failure",
              "start even if the cluster does not give them"),
        _Flag("--anonymous-auth", SWITCH, "anonymous",
              "let RBAC decide on callers without credentials, as system:anonymous"),
        _Flag("--client-ca-file", _FILE, "client_ca_file", "who signs client certificates"),
    ],
    ("authentication by a front proxy", "serving.authentication.front_proxy."): [
        _Flag("--requestheader-client-ca-file", _FILE, "ca_file", "the proxy's authorities"),
        _Flag("--requestheader-allowed-names", _LIST, "allowed_names", "its common names, or any"),
        _Flag("--requestheader-username-headers", _LIST, "username_headers", "give the user"),
        _Flag("--requestheader-uid-headers", _LIST, "uid_headers", "give the user's UID"),
        _Flag("--requestheader-group-headers", _LIST, "group_headers", "give the groups"),
        _Flag("--requestheader-extra-headers-prefix", _LIST, "extra_headers_prefix", "give extras"),
    ],
    ("authorization", "serving.authorization."): [
        _Flag("--authorization-kubeconfig", _FILE, "kubeconfig",
              "for SubjectAccessReviews, if not the main connection"),
        _Flag("--authorization-always-allow-paths", _LIST, "always_allow_paths",
              "open to anyone; a last * matches the rest"),
        _Flag("--authorization-webhook-cache-authorized-ttl", _DURATION, "allowed_ttl",
              "how long to remember a yes"),
        _Flag("--authorization-webhook-cache-unauthorized-ttl", _DURATION, "denied_ttl",
              "how long to remember a no"),
    ],
    ("logs", "logs."): [
        _Flag("--v -v", _NUMBER, "verbosity", "4 or more adds debug lines"),
        _Flag("--logging-format", _NAME, "format", "text or json"),
    ],
}
# fmt: on

# Taken so that existing manifests start, and warned about. The key is the reason.
_IDLE = {
    "the client speaks JSON": "kube-api-content-type",
    "only HTTP/1.1 is served": "disable-http2-serving http2-max-streams-per-connection",
    "SO_REUSEADDR is always set": "permit-address-sharing",
    "there is no profile of lock contention": "contention-profiling",
    "no metric is hidden": "show-hidden-metrics-for-version",
    "labels are not filtered": "allow-metric-labels allow-metric-labels-manifest",
    "-v applies to every module": "vmodule",
    "each line goes straight to standard error, in one layout": (
        "add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size "
        "log-flush-frequency log-json-info-buffer-size log-json-split-stream "
        "log-text-info-buffer-size log-text-split-stream logtostderr one-output skip-headers "
        "skip-log-headers stderrthreshold"
    ),
}
_WHY_IDLE = {f"--{name}": reason for reason, names in _IDLE.items() for name in names.split()}
_LOCK = "--leader-elect-resource-lock"


def add_runtime_arguments(
    parser: argparse.ArgumentParser, defaults: Options, without: Collection[str] = ()
) -> None:
    """`without` names the flags, or the titles of the groups, that this controller lacks."""
    for (title, part), flags in _GROUPS.items():
        if title in without:
            continue
        group = parser.add_argument_group(title)
        for flag in (each for each in flags if each.names not in without):
            default = attrgetter(part + flag.fields.split()[0])(defaults)
            shown = _spelled(default) + ("s" if flag.syntax is _DURATION else "")
            group.add_argument(
                *flag.names.split(),
                **flag.syntax,
                help=f"{flag.help} (default: {shown})" if shown else flag.help,
            )
        if part == "election.":
            group.add_argument(_LOCK, metavar="leases", help="the only kind of lock")
    for name in _WHY_IDLE:
        # klog spells its flags with underscores.
        spellings = dict.fromkeys([name, "--" + name[2:].replace("-", "_")])
        parser.add_argument(*spellings, nargs="?", const="", help=argparse.SUPPRESS)


def runtime_options(
    args: argparse.Namespace, base: Options, no_https: str = "with --secure-port=0"
) -> Options:
    """Return `base` with the given flags laid over it. `no_https` says why that port is off."""

    def given(name: str) -> Any:
        return getattr(args, name[2:].replace("-", "_"), None)

    if (lock := given(_LOCK)) not in (None, "leases"):
        raise InputError(f"{_LOCK}: {lock!r} is not supported: use leases")
    for name, reason in _WHY_IDLE.items():
        if given(name) is not None:
            say("warning", f"{name} has no effect: {reason}")

    changes, names = {}, {}
    for (_, part), flags in _GROUPS.items():
        for flag in flags:
            if (value := given(name := flag.names.split()[0])) is not None:
                for field in flag.fields.split():
                    changes[part + field] = tuple(value) if isinstance(value, list) else value
                    names[part + field] = name
    options = _changed(base, changes)
    for field, name in names.items():
        if need := _unmet_need(field, options, no_https):
            say("warning", f"{name} has no effect {need}")
    return options


def _unmet_need(field: str, options: Options, no_https: str) -> str:
    serving = options.serving
    if field.startswith(("serving.tls.", "serving.auth", "serving.profiling")):
        if not serving.secure.port:
            return no_https
        if field.endswith("cert_dir") and serving.tls.cert_file:
            return "beside --tls-cert-file"
        if "front_proxy" in field and not serving.authentication.front_proxy.ca_file:
            return "without --requestheader-client-ca-file"
    if field == "serving.health.host" and not (serving.health.port or serving.metrics.port):
        return "without --port"
    return ""


def _changed(base: T, changes: Mapping[str, Any]) -> T:
    """Each part takes all its changes at once, since it checks its fields against each other."""
    own: dict[str, Any] = {}
    below: dict[str, dict[str, Any]] = defaultdict(dict)
    for path, value in changes.items():
        field, _, rest = path.partition(".")
        if rest:
            below[field][rest] = value
        else:
            own[field] = value
    own |= {field: _changed(getattr(base, field), each) for field, each in below.items()}
    return replace(base, **own)  # type: ignore[type-var]


def _spelled(default: object) -> str:
    if isinstance(default, tuple):
        return ",".join(default)
    if isinstance(default, bool):
        return str(default).lower()
    return "" if default is None else str(default)
