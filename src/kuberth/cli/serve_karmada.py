"""Schedule Karmada's bindings on a live control plane, in karmada-scheduler's place."""

import math
import os
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from kuberth.cli.console import say
from kuberth.cli.go_flags import SWITCH, comma_separated, duration
from kuberth.cli.karmada_process import (
    add_port_arguments,
    add_version_command,
    listen_address,
    port_number,
    read_pems,
    serving_options,
    show_version,
)
from kuberth.cli.serve import prepare_process
from kuberth.cli.serving import add_runtime_arguments, runtime_options
from kuberth.estimators.options import EstimatorOptions
from kuberth.framework.fleet.loading import load_rules
from kuberth.framework.gates import parse_gates
from kuberth.karmada.settings import GATES, Gates, Settings, gates_of
from kuberth.kube.workqueue import Retries
from kuberth.objects.errors import InputError
from kuberth.objects.pod import DEFAULT_SCHEDULER
from kuberth.serve.options import ClientOptions, ElectionOptions, Options

_DEFAULTS = Options(
    ClientOptions(qps=40, burst=60),
    ElectionOptions(name="karmada-scheduler", namespace="karmada-system"),
)
# Failover is beta too, but today's karmada-scheduler does not read it, so it must be named.
_MATURITIES = {
    "AllAlpha": (
        "MultiplePodTemplatesScheduling WorkloadAffinity PriorityBasedScheduling "
        "SchedulingOvercommitProtection"
    ),
    "AllBeta": "CustomizedClusterResourceModeling",
}
_FAILOVER = (
    "feature gate Failover moves replicas off a cluster as soon as it is not ready, with no grace "
    "period, as in Karmada 1.2. A binding with no ready cluster to go to keeps those that it has"
)
_ESTIMATOR = "--scheduler-estimator-"
_PEMS = tuple(f"{_ESTIMATOR}{name}-file" for name in ("ca", "cert", "key"))
_FILE, _NAME, _DURATION = (
    {"metavar": "FILE"},
    {"metavar": "NAME"},
    {"metavar": "DURATION", "type": duration},
)
# Each flag's syntax, the field of EstimatorOptions that it sets, and its help.
# fmt: off
_ESTIMATOR_FLAGS: dict[str, tuple[dict[str, Any], str, str]] = {
    "--disable-scheduler-estimator-in-pull-mode":
        (SWITCH, "skips_pull_mode", "ask none for clusters in Pull mode"),
    f"{_ESTIMATOR}timeout": (_DURATION, "timeout", "for an answer (default: 3s)"),
    f"{_ESTIMATOR}port": ({"metavar": "N", "type": port_number}, "port", "(default: 10352)"),
    f"{_ESTIMATOR}service-namespace": (_NAME, "namespace", "(default: karmada-system)"),
    f"{_ESTIMATOR}service-prefix":
        (_NAME, "prefix", "a Service is PREFIX-CLUSTER (default: karmada-scheduler-estimator)"),
    _PEMS[0]: (_FILE, "", "speak TLS, and trust this authority"),
    _PEMS[1]: (_FILE, "", "our own certificate"),
    _PEMS[2]: (_FILE, "", "its key"),
    "--insecure-skip-estimator-verify": (SWITCH, "trusts_anyone", "speak TLS, and trust anyone"),
}
# fmt: on


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [FLAG ...] | version"
    add_version_command(parser)
    add = parser.add_argument_group("scheduler").add_argument
    add(
        "--scheduler-name",
        default=DEFAULT_SCHEDULER,
        metavar="NAME",
        help="schedule the bindings with this spec.schedulerName (default: %(default)s)",
    )
    add(
        "--plugins",
        type=comma_separated,
        action="extend",
        metavar="A,-B",
        help="* is all of them, NAME adds one and -NAME removes it (default: *)",
    )
    add(
        "--plugin",
        action="append",
        default=[],
        metavar="MODULE:CLASS",
        help="also run a plugin: module:Class, file.py:Class or an entry point's name; repeatable",
    )
    add(
        "--feature-gates",
        action="append",
        default=[],
        metavar="NAME=BOOL,...",
        help=", ".join(name for name in GATES if name != "PropagationPolicyPreemption"),
    )
    add("--enable-empty-workload-propagation", **SWITCH, help="keep targets with no replicas")

    add = parser.add_argument_group("estimators").add_argument
    add("--enable-scheduler-estimator", **SWITCH, help="ask each cluster's estimator what fits")
    for flag, (syntax, _, text) in _ESTIMATOR_FLAGS.items():
        add(flag, **syntax, help=text)

    add = parser.add_argument_group("retries").add_argument
    for name, parse, default, text in (
        ("base-delay", duration, "5ms", "a binding's first pause, which then doubles"),
        ("max-delay", duration, "1000s", "its longest"),
        ("qps", float, "10", "retries a second, of all bindings"),
        ("bucket-size", int, "100", "retries allowed at once"),
    ):
        shape, text = "DURATION" if parse is duration else "N", f"{text} (default: {default})"
        add(f"--rate-limiter-{name}", type=parse, default=default, metavar=shape, help=text)

    add_port_arguments(parser).add_argument(
        "--debug-bind-address",
        type=listen_address,
        metavar="IP:PORT",
        help="HTTPS for /debug/bindings/, to authorized callers; 0 is none (default: 0)",
    )
    add_runtime_arguments(parser, _DEFAULTS, without=["serving"])


def run(args: Namespace) -> int:
    if args.action:
        return show_version("karmada-scheduler")
    prepare_process("karmada")
    settings, retries, estimators = _settings(args), _retries(args), _estimators(args)
    base = replace(_DEFAULTS, serving=serving_options(args, args.debug_bind_address))
    options = runtime_options(args, base, no_https="without --debug-bind-address")

    from kuberth.kube.events import CoreRecorder
    from kuberth.serve.karmada.controller import KarmadaController
    from kuberth.serve.runtime import serve

    configz = {
        "schedulerName": settings.scheduler_name,
        "plugins": settings.enabled_plugins,
        "featureGates": {name: getattr(settings.gates, field) for name, field in GATES.items()},
    }
    return serve(
        "kuberth",
        options,
        configz,
        lambda runtime: KarmadaController(runtime, settings, retries, estimators),
        CoreRecorder,
    )


def _settings(args: Namespace) -> Settings:
    if not args.scheduler_name:
        raise InputError("--scheduler-name must not be empty")
    return Settings(
        _gates(parse_gates(",".join(args.feature_gates))),
        ("*",) if args.plugins is None else args.plugins,
        load_rules(args.plugin),
        bool(args.enable_empty_workload_propagation),
        args.scheduler_name,
    )


def _gates(given: dict[str, bool]) -> Gates:
    for name in given:
        if name == "PropagationPolicyPreemption" or name not in GATES | _MATURITIES:
            say("warning", f"feature gate {name} has no effect on the scheduler")
    implied = {
        name: given[group]
        for group, names in _MATURITIES.items()
        if group in given
        for name in names.split()
    }
    if given.get("Failover"):
        say("warning", _FAILOVER)
    return gates_of(implied | given)


def _retries(args: Namespace) -> Retries:
    """As in Karmada, a value of zero or less stands for the default."""
    if not math.isfinite(args.rate_limiter_qps):
        raise InputError("--rate-limiter-qps must be a finite number")
    given = Retries(
        args.rate_limiter_base_delay,
        args.rate_limiter_max_delay,
        args.rate_limiter_qps,
        args.rate_limiter_bucket_size,
    )
    pairs = zip(given, Retries(0.005, 1000, 10, 100), strict=True)
    return Retries._make(value if value > 0 else default for value, default in pairs)


def _estimators(args: Namespace) -> EstimatorOptions | None:
    values = {flag: getattr(args, flag[2:].replace("-", "_")) for flag in _ESTIMATOR_FLAGS}
    given = {flag: value for flag, value in values.items() if value is not None}
    if not args.enable_scheduler_estimator:
        for flag in given:
            say("warning", f"{flag} has no effect without --enable-scheduler-estimator")
        return None
    fields = {field: given[flag] for flag in given if (field := _ESTIMATOR_FLAGS[flag][1])}
    options = EstimatorOptions(**fields, pems=read_pems(args, *_PEMS))
    if options.timeout <= 0:
        raise InputError(f"{_ESTIMATOR}timeout must be above zero")
    if options.pems.certificate and not (options.pems.authority or options.trusts_anyone):
        say("warning", f"{_PEMS[1]} has no effect without {_PEMS[0]}, as there is no TLS")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own lines would break the log's format.
    return options
