import pytest

from kuberth.cli.main import main


@pytest.fixture
def serve(capsys, monkeypatch):
    """It gets no further than its flags."""

    def serve(command, *flags):
        monkeypatch.setattr(f"kuberth.cli.serve_{command}.prepare_process", lambda extra: None)
        monkeypatch.setattr("kuberth.serve.runtime.serve", lambda *_: 0)
        try:
            status = main(["serve", command, *flags])
        except SystemExit as end:
            status = end.code
        return status, "".join(capsys.readouterr())

    return serve


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--metrics-bind-address=8080", 2, "'8080' is not IP:PORT"),
        ("--health-probe-bind-address=host:1", 2, "'host' is not an IP address"),
        ("--secure-port=70000", 2, "not a port"),
        ("--debug-bind-address=:8080", 2, "is taken by a plain listener"),
        ("--scheduler-name=", 2, "must not be empty"),
        ("--feature-gates=Failover", 2, "is not NAME=true"),
        ("--rate-limiter-qps=nan", 2, "finite"),
        ("--enable-scheduler-estimator --scheduler-estimator-timeout=0", 2, "above zero"),
        ("--enable-scheduler-estimator --scheduler-estimator-key-file=k", 2, "together"),
        ("--feature-gates=PropagateDeps=true", 0, "PropagateDeps has no effect"),
        ("--scheduler-estimator-port=1", 0, "no effect without --enable-scheduler-estimator"),
        ("--profiling-bind-address=:1", 0, "no effect without --enable-pprof"),
        ("--secure-port=1 --metrics-bind-address=[::1]:2", 0, "no effect beside the older"),
        ("--cert-dir=here", 0, "no effect without --debug-bind-address"),
    ],
)
def test_a_flag_that_is_wrong_or_idle_is_named(serve, flags, status, said):
    found, output = serve("karmada", *flags.split())
    assert (found, said in output) == (status, True), output


@pytest.mark.parametrize(
    ("flag", "problem"),
    [
        ("--cluster-name=", "--cluster-name is required"),
        ("--grpc-auth-key-file=k", "must be given together"),
        ("--grpc-client-ca-file=/absent", "--grpc-client-ca-file: /absent: cannot read"),
        (f"--grpc-client-ca-file={__file__}", "not a bundle of PEM certificates"),
    ],
    ids=range(4),
)
def test_the_estimators_bad_flags_are_refused(serve, flag, problem):
    status, output = serve("estimator", "--cluster-name=m", flag)
    assert (status, problem in output) == (2, True), output
