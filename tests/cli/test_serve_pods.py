"""The options of `serve pods`, up to the moment when it would start."""

import argparse
import gc
import json
import re
import subprocess
import sys
from itertools import count

import pytest

from kuberth import __version__
from kuberth.cli import serve_pods
from kuberth.files.read import read_document
from kuberth.serve.options import Address, ClientOptions, ElectionOptions
from tests import builders as b
from tests.controlplane.binaries import binary
from tests.pods.legacy.test_translation import BINDER, policy, v1alpha1, weighted

PACKING = policy(priorities=weighted(MostRequestedPriority=7))
PRIVATE = BINDER | {"urlPrefix": "http://me:secret@127.0.0.1:1", "tlsConfig": {"keyData": "a2V5"}}
TUNED = b.config(
    leaderElection={"leaseDuration": "1m", "resourceName": "mine", "resourceNamespace": "ours"},
    clientConnection={"kubeconfig": "mine.yaml", "qps": 7, "burst": 9},
    enableProfiling=True,
    podMaxBackoffSeconds=30,
)


@pytest.fixture(autouse=True)
def _keep_the_collector():
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)


@pytest.fixture
def spell(tmp_path):
    """Turns each mapping among the arguments into the path of a file that holds it."""
    paths = (tmp_path / f"file-{number}.json" for number in count())
    return lambda flags: [b.write(next(paths), f) if type(f) is dict else str(f) for f in flags]


@pytest.fixture
def launch(spell):
    def launch(*flags):
        parser = argparse.ArgumentParser()
        serve_pods.add_arguments(parser)
        return serve_pods.configure(parser.parse_args(spell(flags)), lambda _: None)

    return launch


@pytest.fixture
def write(run, spell):
    """Runs the command as far as --write-config-to."""
    return lambda *flags, to="-": run("serve", "pods", *spell(flags), "--write-config-to", to)


def names(launched):
    return [profile.name for profile in launched.setup.settings.profiles]


def weights(launched):
    return {type(p).__name__: weight for p, weight in launched.setup.settings.profiles[0].scorers}


def test_help_is_grouped(run):
    assert "pods" in run("serve", "--help").out
    assert run("serve").status == run("serve", "nothing").status == 2
    text = run("serve", "pods", "--help").out
    for heading in ("scheduler:", "leader election:", "serving:", "ai-scheduler's options"):
        assert f"\n{heading}" in text


def test_without_the_extra_it_says_how_to_install_it(run, write, monkeypatch):
    monkeypatch.setitem(sys.modules, "structlog", None)
    status, _, err = write()
    assert status == 2
    assert "missing: structlog" in err
    assert "pip install 'PATH[serve]'" in err
    assert run("serve", "pods", "--help").status == 0


def test_a_server_collects_garbage(write):
    gc.disable()
    try:
        write()
        assert gc.isenabled()
    finally:
        gc.enable()


@pytest.mark.parametrize("config", [None, b.config(), b.config(b.profile()), v1alpha1(), policy()])
def test_by_default_it_takes_nothing_of_kube_schedulers(launch, config):
    launched = launch(*(["--config", config] if config else []))
    assert names(launched) == ["kuberth"]
    assert launched.options.election == ElectionOptions(True, "kuberth", "kube-system")
    assert not launched.options.serving.profiling
    assert not launched.options.serving.health.port


def test_the_name_of_the_scheduler(launch):
    launched = launch("--config", b.config(b.profile("written")), "--scheduler-name=given")
    assert (names(launched), launched.options.election.name) == (["given"], "given")
    assert names(launch("--config", b.config(b.profile("a"), b.profile("b")))) == ["a", "b"]


@pytest.mark.parametrize(
    "config",
    [
        b.config(b.profile("gpu")),
        b.config(b.profile("gpu"), b.profile("other")),
        v1alpha1(schedulerName="gpu"),
    ],
)
def test_a_name_gives_the_same_lease_from_a_file_as_from_the_flag(launch, config):
    assert launch("--config", config).options.election.name == "gpu"
    assert launch("--scheduler-name=gpu").options.election.name == "gpu"


@pytest.mark.controlplane
def test_every_flag_of_kube_scheduler_is_known():
    text = subprocess.check_output([binary("kube-scheduler"), "--help"], text=True)
    flags = set(re.findall(r"^ +(?:-\w, )?(--[\w-]+)", text, re.M))
    serve_pods.add_arguments(parser := argparse.ArgumentParser())
    assert len(flags) > 50
    assert flags - parser._option_string_actions.keys() == set()


def test_flags_that_ask_for_what_it_does_anyway_get_no_warning(run, write):
    flags = "--emulated-version=kube=1.34", "--pod-max-in-unschedulable-pods-duration=5m"
    assert write(*flags) == write()
    assert run("serve", "pods", "--version").out == f"kuberth {__version__}\n"


def test_the_file_takes_effect_and_flags_override_it(launch):
    options, config, _ = launch("--config", TUNED)
    assert options.election == ElectionOptions(True, "mine", "ours", 60, 10, 2)
    assert options.client == ClientOptions("mine.yaml", qps=7, burst=9)
    assert (options.serving.profiling, config.pod_max_backoff_seconds) == (True, 30)
    flags = ["--lock-object-name=other", "--kube-api-qps=50", "--profiling=false"]
    options = launch("--config", TUNED, *flags).options
    assert options.election == ElectionOptions(True, "other", "ours", 60, 10, 2)
    assert options.client == ClientOptions("mine.yaml", qps=50, burst=9)
    assert not options.serving.profiling


def test_the_file_and_the_flags_are_checked_together(launch):
    config = b.config(leaderElection={"leaderElect": False, "leaseDuration": "5s"})
    assert not launch("--config", config).options.election.enabled
    flags = ["--leader-elect", "--leader-elect-renew-deadline=3s"]
    assert launch("--config", config, *flags).options.election == ElectionOptions(
        lease_duration=5, renew_deadline=3
    )


def test_v1alpha1_takes_effect(launch):
    old = v1alpha1(
        schedulerName="ai-scheduler",
        leaderElection={"lockObjectName": "ai", "lockObjectNamespace": "ml"},
        healthzBindAddress="[::1]:10251",
        bindTimeoutSeconds=60,
    )
    launched = launch("--config", old)
    assert names(launched) == ["ai-scheduler"]
    assert launched.options.election == ElectionOptions(True, "ai", "ml")
    assert launched.options.serving.metrics == Address("::1", 10251)
    volumes = launched.setup.settings.profiles[0].reservers[0]
    assert volumes.args.bind_timeout_seconds == 60


def test_older_flags_override_the_file_and_each_other(launch):
    file, provider = ("--policy-config-file", PACKING), "--algorithm-provider=DefaultProvider"
    assert weights(launch())["TaintToleration"] == 3
    assert weights(launch("--config", PACKING, provider))["TaintToleration"] == 1
    assert weights(launch("--config", TUNED, provider, *file)) == {"NodeResourcesFit": 7}
    legacy = launch(*file, "--policy-configmap=unread", "--use-legacy-policy-config")
    assert weights(legacy) == {"NodeResourcesFit": 7}
    (profile,) = launch("--hard-pod-affinity-symmetric-weight=0").config.profiles
    assert profile.plugin_config[0].args == {"hardPodAffinityWeight": 0}


def test_offline_commands_take_the_older_files_too(run, spell):
    pending = b.pod("new", "1", "2Gi")
    for config in PACKING, v1alpha1(algorithmSource={"provider": "ClusterAutoscalerProvider"}):
        nodes = [b.node("a"), b.node("b"), b.pod("old", "2", "4Gi", on="b")]
        result = run("schedule", "-o", "json", *spell(["--config", config]), *nodes, pending)
        assert result.data["decisions"][0]["decision"]["node"] == "b"


def test_a_policy_from_a_config_map(plane, launch, write):
    for name, data in {"good": {"policy.cfg": json.dumps(PACKING)}, "empty": {}}.items():
        plane.api.create(b.new(b.resource("v1", "ConfigMap", name, "default", data=data)))
    flags = [f"--kubeconfig={plane.kubeconfig()}", "--policy-configmap-namespace=default"]
    assert weights(launch(*flags, "--policy-configmap=good")) == {"NodeResourcesFit": 7}
    old = v1alpha1(
        algorithmSource={"policy": {"configMap": {"name": "good", "namespace": "default"}}},
        clientConnection={"kubeconfig": str(plane.kubeconfig())},
    )
    assert weights(launch("--config", old)) == {"NodeResourcesFit": 7}
    for name, problem in ("empty", "has no key policy.cfg"), ("absent", "not found"):
        status, _, err = write(*flags, f"--policy-configmap={name}")
        assert (status, f"ConfigMap default/{name}" in err, problem in err) == (2, True, True)


@pytest.mark.parametrize("name", ["out.yaml", "out.json"])
@pytest.mark.parametrize(
    "flags",
    [
        [],
        ["--config", TUNED, "--leader-elect-retry-period=250ms", "--kube-api-qps=-1"],
        ["--config", v1alpha1(disablePreemption=True), "--policy-config-file", PACKING],
        ["--config", b.config(b.profile("a"), b.profile("b"), extenders=[PRIVATE])],
        ["--scheduler-name=other", "--leader-elect=false", "--profiling"],
    ],
)
def test_a_written_config_reads_back_the_same(launch, write, tmp_path, flags, name):
    assert write(*flags, to=tmp_path / name) == (0, "", "")
    first, second = launch(*flags), launch("--config", tmp_path / name)
    assert (first.options, weights(first)) == (second.options, weights(second))
    assert write("--config", tmp_path / name) == write(*flags)


def test_no_rate_limit_survives_being_written(launch, write, tmp_path):
    write("--kube-api-qps=0", to=tmp_path / "out.yaml")
    assert launch("--config", tmp_path / "out.yaml").options.client.qps < 0


def test_secrets_are_written_privately_and_never_shown(launch, write, tmp_path):
    flags, path = ["--config", b.config(extenders=[PRIVATE])], tmp_path / "out.yaml"
    write(*flags, to=path)
    assert path.stat().st_mode & 0o077 == 0
    assert read_document(path)["extenders"] == [PRIVATE]
    (shown,) = launch(*flags).config.without_secrets().extenders
    assert (shown.url_prefix, shown.tls_config.key_data) == ("http://127.0.0.1:1", b"")


def test_the_real_kube_scheduler_takes_a_translation(plane, write, tmp_path):
    old = policy(predicates=[{"name": "PodFitsResources"}], priorities=PACKING["priorities"])
    old["priorities"] = [*old["priorities"], *weighted(InterPodAffinityPriority=1)]
    write("--config", old, "--leader-elect=false", to=tmp_path / "out.yaml")
    for each in b.node("a"), b.node("b"), b.pod("old", "2", on="b"):
        plane.api.create(b.new(each))
    pod = plane.api.create(b.new(b.pod("new", "1", schedulerName="kuberth")))
    scheduler = plane.start_scheduler(config=read_document(tmp_path / "out.yaml"))
    assert scheduler.until(lambda: plane.api.get(pod)["spec"].get("nodeName"), "a binding") == "b"


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (["--config", b.config(percentageOfNodesToScore=30)], "percentageOfNodesToScore"),
        (["--config", b.config(parallelism=4)], "parallelism"),
        (["--config", b.config(enableContentionProfiling=True)], "enableContentionProfiling"),
        (["--config", b.config(clientConnection={"contentType": "proto"})], "contentType"),
        (["--config", b.config(b.profile(bind=b.disable("*")))], "DefaultBinder"),
        (["--config", v1alpha1(healthzBindAddress=":10251")], "--port"),
        (["--feature-gates=Unknown=true"], "Unknown"),
        (["--emulated-version=1.32"], "Kubernetes 1.32 is outside"),
        (["--pod-max-in-unschedulable-pods-duration=1m"], "--pod-max-in-unschedulable"),
        (["--failure-domains=zone"], "--failure-domains"),
        (["--policy-configmap-namespace=x"], "--policy-configmap-namespace"),
        (["--policy-config-file", PACKING, "--algorithm-provider=DefaultProvider"], "-provider"),
        (["--scheduler-name=default-scheduler"], "both will place the same pods"),
        (["--leader-elect-resource-name=kube-scheduler"], "keeps kube-scheduler from working"),
    ],
)
def test_warnings_name_their_cause(write, flags, name):
    status, _, err = write(*flags)
    assert (status, err.count("warning:")) == (0, 1)
    assert name in err


def test_it_stands_in_for_kube_scheduler_when_told_to(write):
    flags = ["--scheduler-name=default-scheduler", "--leader-elect-resource-name=kube-scheduler"]
    assert write(*flags)[::2] == (0, "")


@pytest.mark.parametrize("flag", ["--leader-elect=false", "--lock-object-namespace=other"])
def test_the_advice_on_kube_schedulers_lease_works(write, flag):
    flags = ["--scheduler-name=default-scheduler", flag]
    advice = write(*flags).err.partition(", or use ")[2].split()
    assert advice
    assert write(*flags, *advice)[::2] == (0, "")


@pytest.mark.parametrize(
    ("flags", "problem"),
    [
        (["--config", "absent.yaml"], "absent.yaml"),
        (["--config", b.config(leaderElection={"leaseDurations": "1s"})], "leaseDurations"),
        (["--config", b.config(leaderElection={"leaseDuration": "5s"})], "json: leaderElection."),
        (["--config", b.config(leaderElection={"resourceLock": "x"})], "resourceLock"),
        (["--config", b.config(leaderElection={"resourceName": "kube-scheduler"})], "Lease"),
        (["--config", b.config(clientConnection={"burst": -1})], "clientConnection.burst"),
        (["--config", b.config(podInitialBackoffSeconds=11)], "podMaxBackoffSeconds"),
        (["--config", b.config(extenders=[BINDER, BINDER])], "only one may have a bindVerb"),
        (["--config", b.config(b.profile(permit=b.enable("Gang")))], "there is no plugin Gang"),
        (["--config", b.config(b.profile("a"), b.profile("b")), "--scheduler-name=c"], "several"),
        (["--config", b.config(extenders=[BINDER]), "--policy-config-file=p"], "keep one"),
        (["--config", v1alpha1(healthzBindAddress="10251")], "healthzBindAddress"),
        (["--config", v1alpha1(healthzBindAddress=":99999")], "healthzBindAddress"),
        (["--emulated-version=latest"], "--emulated-version"),
        (["--pod-max-in-unschedulable-pods-duration=5"], "--pod-max-in-unschedulable"),
        (["--scheduler-name="], "--scheduler-name"),
        (["--algorithm-provider=Typo"], "--algorithm-provider"),
        (["--use-legacy-policy-config"], "needs --policy-config-file"),
        (["--hard-pod-affinity-symmetric-weight=101"], "not from 0 to 100"),
        (["--feature-gates=Gate"], "--feature-gates"),
        (["--plugin=absent:Plugin"], "absent"),
    ],
)
def test_bad_options_are_refused_and_nothing_is_written(write, tmp_path, flags, problem):
    (path := tmp_path / "out.yaml").write_text("before")
    status, _, err = write(*flags, to=path)
    assert (status, path.read_text()) == (2, "before")
    assert err.startswith("error:")
    assert problem in err
