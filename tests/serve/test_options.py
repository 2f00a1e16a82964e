"""From flags to Options, and what is refused before the start."""

import argparse

import pytest

from kuberth.cli.serving import add_runtime_arguments, runtime_options
from kuberth.objects.errors import InputError
from kuberth.serve.options import Address, ClientOptions, ElectionOptions, KeyFiles, Options
from kuberth.serve.tls import Tls
from kuberth.serve.trust import ClientAuthorities


def parsed(flags, base=None):
    parser = argparse.ArgumentParser(allow_abbrev=False, exit_on_error=False)
    add_runtime_arguments(parser, Options())
    return runtime_options(parser.parse_args(flags.split()), base or Options())


def test_only_given_flags_override_the_base():
    base = Options(ClientOptions(qps=7, burst=9), ElectionOptions(False, "mine"))
    assert parsed("", base) == base
    options = parsed("--kube-api-burst 100 --leader-elect", base)
    assert options == Options(ClientOptions(qps=7, burst=100), ElectionOptions(True, "mine"))


def test_go_spellings_and_older_names(capsys):
    options = parsed(
        "--leader-elect-lease-duration=1.5s --leader-elect-renew-deadline=1s "
        "--leader-elect-retry-period 500ms --lock-object-name=a --lock-object-namespace=b "
        "--leader-elect-resource-lock=leases --dry-run=T --address=::1 --port=10251 "
        "--authorization-always-allow-paths=/a,/b --authorization-always-allow-paths=/c "
        "--tls-sni-cert-key=c,k:x,*.y"
    )
    serving = options.serving
    assert (options.election, options.dry_run) == (
        ElectionOptions(True, "a", "b", 1.5, 1, 0.5),
        True,
    )
    assert serving.health == serving.metrics == Address("::1", 10251)
    assert serving.authorization.always_allow_paths == ("/a", "/b", "/c")
    assert serving.tls.named == (KeyFiles("c", "k", ("x", "*.y")),)
    assert {parsed(each).logs.verbosity for each in ("-v=4", "-v 4", "--v 4", "--v=4")} == {4}
    assert (
        parsed("--authorization-always-allow-paths=").serving.authorization.always_allow_paths == ()
    )
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    "flags",
    [
        "--kube-api-content-type=application/vnd.kubernetes.protobuf",
        "--contention-profiling",
        "--logtostderr=true",
        "--log_dir /var/log",
        "--vmodule=a=5",
        "--http2-max-streams-per-connection=9",
        "--address=127.0.0.1",
        "--profiling --secure-port=0",
        "--client-ca-file=ca --secure-port=0",
        "--cert-dir=d --tls-cert-file=c --tls-private-key-file=k",
        "--requestheader-allowed-names=front",
    ],
)
def test_a_flag_without_effect_is_named(flags, capsys):
    parsed(flags)
    name = flags.replace("=", " ").replace("_", "-").split()[0]
    assert capsys.readouterr().err.startswith(f"warning: {name} has no effect")


@pytest.mark.parametrize(
    "flags",
    [
        "--kube-api-qps=nan",
        "--kube-api-burst=0",
        "--leader-elect=maybe",
        "--leader-elect-lease-duration=15",
        "--leader-elect-lease-duration=10s",
        "--leader-elect-lease-duration=999999h",
        "--leader-elect-renew-deadline=2.4s",
        "--leader-elect-retry-period=0",
        "--leader-elect-resource-lock=endpoints",
        "--leader-elect-resource-name=A/b",
        "--leader-elect-resource-namespace=",
        "--bind-address=example",
        "--secure-port=65536",
        "--port=-1",
        "--port=10259",
        "--tls-cert-file=alone",
        "--tls-min-version=VersionTLS10",
        "--tls-cipher-suites=TLS_RSA_WITH_RC4_128_SHA",
        "--tls-cipher-suites=TLS_AES_128_GCM_SHA256",
        "--tls-sni-cert-key=alone",
        "--tls-sni-cert-key={junk},{junk}",
        "--tls-cert-file={junk} --tls-private-key-file={junk}",
        "--tls-private-key-file={junk}/key --tls-cert-file={junk}",
        "--cert-dir={junk}",
        "--client-ca-file={junk}",
        "--requestheader-client-ca-file={junk}/ca",
        "--authorization-always-allow-paths=/a*/b",
        "--logging-format=xml",
        "-v=-1",
    ],
)
def test_a_bad_value_is_refused_by_name(flags, tmp_path):
    (junk := tmp_path / "junk").write_text("junk")

    def prepare():
        serving = parsed(flags.format(junk=junk)).serving
        Tls("test", "127.0.0.1", serving.tls, ClientAuthorities(serving.authentication, api=None))

    with pytest.raises((InputError, argparse.ArgumentError), match=flags.split("=")[0]):
        prepare()
