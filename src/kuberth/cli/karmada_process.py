"""The flags that Karmada's scheduler and its estimator share: plain ports, and gRPC's TLS."""

import ssl
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from contextlib import suppress

from kuberth import __version__
from kuberth.cli.console import say, show
from kuberth.cli.go_flags import SWITCH, comma_separated
from kuberth.estimators.options import Pems
from kuberth.objects.errors import InputError
from kuberth.serve.options import Address, ServingOptions

_HEALTH, _METRICS, _PROFILES = Address(port=10351), Address(port=8080), Address(port=6060)
_OLDER = "the older --bind-address and --secure-port"


def port_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 6 and int(text) <= 65535):
        raise ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def ip_address(text: str) -> str:
    host = "127.0.0.1" if text == "localhost" else text or "0.0.0.0"
    try:
        Address(host).check("", "")
    except InputError:
        raise ArgumentTypeError(f"{text!r} is not an IP address") from None
    return host


def listen_address(text: str) -> Address:
    host, colon, port = text.rpartition(":")
    if not colon and text != "0":
        raise ArgumentTypeError(f"{text!r} is not IP:PORT, :PORT or 0")
    return Address(ip_address(host.removeprefix("[").removesuffix("]")), port_number(port))


def add_version_command(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=["version"], help="print the version and exit")


def show_version(program: str) -> int:
    show(f"kuberth {__version__} (stands in for {program} 1.18)\n")
    return 0


def add_port_arguments(parser: ArgumentParser) -> _ArgumentGroup:
    group = parser.add_argument_group("ports")
    for flag, text in {
        "--health-probe-bind-address": "for /healthz and /readyz; 0 is none (default: :10351)",
        "--metrics-bind-address": "for /metrics; 0 is none (default: :8080)",
        "--profiling-bind-address": "for /debug/pprof/, open to anyone (default: :6060)",
    }.items():
        group.add_argument(flag, type=listen_address, metavar="IP:PORT", help=text)
    group.add_argument("--enable-pprof", **SWITCH, help="serve profiles (default: false)")
    # The shared flags of these names are for HTTPS.
    group.add_argument(
        "--bind-address",
        dest="old_host",
        type=ip_address,
        metavar="IP",
        help="as in older releases: one plain listener for health and metrics (default: 0.0.0.0)",
    )
    group.add_argument(
        "--secure-port", dest="old_port", type=port_number, metavar="N", help="its port (10351)"
    )
    group.add_argument(
        "--disabled-metrics",
        type=comma_separated,
        action="extend",
        metavar="A,B",
        help="names to leave out of /metrics",
    )
    return group


def serving_options(args: Namespace, secure: Address | None = None) -> ServingOptions:
    health, metrics = args.health_probe_bind_address, args.metrics_bind_address
    if args.old_host is not None or args.old_port is not None:
        for flag, given in (("health-probe", health), ("metrics", metrics)):
            if given:
                say("warning", f"--{flag}-bind-address has no effect beside {_OLDER}")
        port = _HEALTH.port if args.old_port is None else args.old_port
        health = metrics = Address(args.old_host or _HEALTH.host, port)
    if args.profiling_bind_address and not args.enable_pprof:
        say("warning", "--profiling-bind-address has no effect without --enable-pprof")
    profiles = (args.profiling_bind_address or _PROFILES) if args.enable_pprof else Address()
    plain = health or _HEALTH, metrics or _METRICS
    if secure and secure.port and secure in (*plain, profiles):
        raise InputError(f"--debug-bind-address: {secure} is taken by a plain listener")
    return ServingOptions(secure or Address(), *plain, profiles)


def read_pems(args: Namespace, authority: str, certificate: str, key: str) -> Pems:
    """Read and check the PEM files that these flags name, as grpcio would not name a fault."""
    from kuberth.serve.trust import read_pem

    flags = authority, certificate, key
    paths = [getattr(args, flag[2:].replace("-", "_")) for flag in flags]
    if bool(paths[1]) != bool(paths[2]):
        raise InputError(f"{certificate} and {key} must be given together")
    pems = Pems(
        *(read_pem(f, path) if path else None for f, path in zip(flags, paths, strict=True))
    )
    context, problem = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ""
    with suppress(ssl.SSLError):
        if paths[0]:
            problem = f"{authority}: {paths[0]}: not a bundle of PEM certificates"
            context.load_verify_locations(paths[0])
        if paths[1]:
            pair = f"{paths[1]} with {paths[2]}"
            problem = f"{certificate}: {pair}: not a PEM certificate and its unencrypted key"
            context.load_cert_chain(paths[1], paths[2], password=b"")
        return pems
    raise InputError(problem)
