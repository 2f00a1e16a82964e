"""Tell Karmada's scheduler and descheduler what fits in one member cluster, node by node."""

import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from kuberth.cli.console import say
from kuberth.cli.go_flags import SWITCH
from kuberth.cli.karmada_process import (
    add_port_arguments,
    add_version_command,
    ip_address,
    port_number,
    read_pems,
    serving_options,
    show_version,
)
from kuberth.cli.serve import prepare_process
from kuberth.cli.serving import add_runtime_arguments, runtime_options
from kuberth.estimators.options import PORT
from kuberth.framework.gates import parse_gates
from kuberth.objects.errors import InputError
from kuberth.serve.estimator.options import ServerOptions
from kuberth.serve.options import Address, ClientOptions, ElectionOptions, Options

_DEFAULTS = Options(ClientOptions(qps=20, burst=30), ElectionOptions(enabled=False))
_LACKS = (
    *("--dry-run", "leader election", "serving", "TLS"),
    *("authentication", "authentication by a front proxy", "authorization"),
)
_GATES = "ResourceQuotaEstimate", "SchedulingOvercommitProtection"
_PEMS = "--grpc-client-ca-file", "--grpc-auth-cert-file", "--grpc-auth-key-file"


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s --cluster-name NAME [FLAG ...] | version"
    add_version_command(parser)
    add = parser.add_argument_group("estimator").add_argument
    add("--cluster-name", default="", metavar="NAME", help="the member's name in Karmada")
    add(
        "--feature-gates",
        action="append",
        default=[],
        metavar="NAME=BOOL,...",
        help=f"{' and '.join(_GATES)}, both on by default",
    )
    add("--parallelism", type=int, metavar="N", help="has no effect")
    add = parser.add_argument_group("gRPC").add_argument
    add("--server-port", type=port_number, default=PORT, metavar="N", help=f"(default: {PORT})")
    add("--server-address", type=ip_address, default="", metavar="IP", help="(default: 0.0.0.0)")
    add(_PEMS[1], metavar="FILE", help="the certificate; without one there is no TLS")
    add(_PEMS[2], metavar="FILE", help="its key")
    add(_PEMS[0], metavar="FILE", help="demand of callers a certificate from this authority")
    add("--insecure-skip-grpc-client-verify", **SWITCH, help="demand none after all")
    add_port_arguments(parser)
    add_runtime_arguments(parser, _DEFAULTS, _LACKS)


def run(args: Namespace) -> int:
    if args.action:
        return show_version("karmada-scheduler-estimator")
    prepare_process("karmada")
    options, server = configure(args)
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own lines would break the log's format.

    from kuberth.serve.estimator.server import EstimatorServer
    from kuberth.serve.runtime import serve

    return serve("kuberth", options, {}, lambda runtime: EstimatorServer(runtime, server))


def configure(args: Namespace) -> tuple[Options, ServerOptions]:
    if not args.cluster_name:
        raise InputError("--cluster-name is required: the member's name in Karmada")
    pems = read_pems(args, *_PEMS)
    if args.insecure_skip_grpc_client_verify:
        pems = replace(pems, authority=None)
    elif pems.authority and not pems.certificate:
        raise InputError(f"{_PEMS[0]} needs {_PEMS[1]}: without TLS, no caller can be verified")
    gates = parse_gates(",".join(args.feature_gates))
    for name in sorted(gates.keys() - {*_GATES, "AllAlpha", "AllBeta"}):
        say("warning", f"feature gate {name} has no effect on the estimator")
    if args.parallelism is not None:
        say("warning", "--parallelism has no effect: all nodes are counted at once")
    heeds = (gates.get(name, gates.get("AllAlpha", True)) for name in _GATES)
    address = Address(args.server_address, args.server_port)
    base = replace(_DEFAULTS, serving=serving_options(args))
    return runtime_options(args, base), ServerOptions(args.cluster_name, address, pems, *heeds)
