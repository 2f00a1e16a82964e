"""The flags and the configuration file that OCM's controller and its debug server share."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from msgspec import field

from kuberth.cli.console import say
from kuberth.cli.go_flags import SWITCH, duration
from kuberth.cli.karmada_process import listen_address
from kuberth.cli.serving import add_runtime_arguments, runtime_options
from kuberth.files.read import read_document
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Fields
from kuberth.ocm.validation import unknown_fields
from kuberth.serve.options import (
    Address,
    AuthenticationOptions,
    ElectionOptions,
    KeyFiles,
    Options,
    ServingOptions,
    TlsOptions,
)

_LISTEN = Address(port=8443)
_HUB_NAMESPACE = "open-cluster-management-hub"
_OWN_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_MOUNTED = [f"/var/run/secrets/serving-cert/tls.{ending}" for ending in ("crt", "key")]
_TIMES = {
    "lease_duration": (137, "how long a standby waits for a silent leader"),
    "renew_deadline": (107, "how long a leader goes on without a renewal"),
    "retry_period": (26, "the pause between tries"),
}


class _Pair(Fields, frozen=True):
    cert_file: str = ""
    key_file: str = ""
    names: tuple[str, ...] = ()


class _ServingInfo(Fields, frozen=True):
    bind_address: str = ""
    cert_file: str = ""
    key_file: str = ""
    client_ca: str = field(default="", name="clientCA")
    named_certificates: tuple[_Pair, ...] = ()
    min_tls_version: str = field(default="", name="minTLSVersion")
    cipher_suites: tuple[str, ...] = ()


class _Lease(Fields, frozen=True):
    name: str = ""
    namespace: str = ""


class _Config(Fields, frozen=True):
    """What applies of a GenericOperatorConfig."""

    api_version: str = ""
    kind: str = ""
    serving_info: _ServingInfo = _ServingInfo()
    leader_election: _Lease = _Lease()


def add_process_arguments(parser: ArgumentParser, without: tuple[str, ...]) -> _ArgumentGroup:
    parser.usage = "%(prog)s [FLAG ...]"
    group = parser.add_argument_group("placement")
    group.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="also run a plugin: module:Class, file.py:Class or an entry point's name; repeatable",
    )
    add = parser.add_argument_group("process").add_argument
    add("--listen", type=listen_address, metavar="IP:PORT", help=f"for HTTPS (default: {_LISTEN})")
    add("--config", metavar="FILE", help="a GenericOperatorConfig; it stops when that changes")
    add(
        "--terminate-on-files",
        action="append",
        default=[],
        metavar="FILE",
        help="stop when this file changes; repeatable",
    )
    election = parser.add_argument_group("leader election")
    add = election.add_argument
    add("--disable-leader-election", **SWITCH, help="act without holding the Lease")
    add("--namespace", metavar="NAME", help=f"the Lease's (default: its own, or {_HUB_NAMESPACE})")
    for name, (seconds, text) in _TIMES.items():
        flag, text = f"--leader-election-{name.replace('_', '-')}", f"{text} (default: {seconds}s)"
        add(flag, dest=name, type=duration, metavar="DURATION", help=text)
    for action in election._group_actions if "--dry-run" in without else ():
        action.help = SUPPRESS  # The debug server elects no leader, and warns of these.
    replaced = "leader election", "--bind-address", "--secure-port"
    add_runtime_arguments(parser, Options(), (*replaced, *without))
    return group


def process_options(args: Namespace, elects: bool) -> Options:
    config = _read_config(args.config) if args.config else _Config()
    try:
        serving = _serving(config.serving_info, args.listen)
    except (ArgumentTypeError, InputError) as error:
        raise InputError(f"{args.config}: servingInfo: {error}") from None
    election = _election(args, config.leader_election) if elects else ElectionOptions(False)
    options = runtime_options(args, Options(election=election, serving=serving), "with --listen=0")
    tls = options.serving.tls
    if not (tls.cert_file or tls.cert_dir) and all(Path(each).is_file() for each in _MOUNTED):
        tls = replace(tls, cert_file=_MOUNTED[0], key_file=_MOUNTED[1])
    return replace(options, serving=replace(options.serving, tls=tls))


def watched_files(args: Namespace, options: Options) -> list[str]:
    """Return the files whose change ends the process.

    A mounted certificate is among them only if it was missing at the start. Otherwise it is read
    again as it changes.
    """
    is_self_signed = options.serving.secure.port and not options.serving.tls.cert_file
    mounted = _MOUNTED if is_self_signed else []
    return [*args.terminate_on_files, *filter(None, [args.config]), *mounted]


def idle_election_flags(args: Namespace) -> list[str]:
    times = (f"--leader-election-{n.replace('_', '-')}" for n in _TIMES if getattr(args, n))
    return [*times, *["--namespace"] * bool(args.namespace)]


def _serving(info: _ServingInfo, listen: Address | None) -> ServingOptions:
    named = tuple(KeyFiles(c.cert_file, c.key_file, c.names) for c in info.named_certificates)
    version = info.min_tls_version or TlsOptions.min_version
    return ServingOptions(
        listen or (listen_address(info.bind_address) if info.bind_address else _LISTEN),
        tls=TlsOptions(info.cert_file, info.key_file, "", named, version, info.cipher_suites),
        authentication=AuthenticationOptions(client_ca_file=info.client_ca),
    )


def _election(args: Namespace, lease: _Lease) -> ElectionOptions:
    namespace = lease.namespace or args.namespace
    with suppress(OSError):
        namespace = namespace or _OWN_NAMESPACE.read_text().strip()
    given = {name: getattr(args, name) for name in _TIMES}
    times = {name: _TIMES[name][0] if value is None else value for name, value in given.items()}
    try:
        name, is_on = lease.name or "placement-lock", not args.disable_leader_election
        return ElectionOptions(is_on, name, namespace or _HUB_NAMESPACE, **times)
    except InputError as error:
        problem = str(error).replace("--leader-elect-resource-namespace", "--namespace")
        problem = problem.replace("--leader-elect-resource-", "leaderElection.")
        raise InputError(problem.replace("--leader-elect-", "--leader-election-")) from None


def _read_config(path: str) -> _Config:
    document = read_document(path)
    config = convert(document, _Config, path)
    for field_path, _ in unknown_fields(document, config):
        say("warning", f"{path}: {field_path} has no effect")
    return config
