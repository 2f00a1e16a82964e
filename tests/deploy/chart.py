"""The Helm chart, rendered by Helm."""

import json
import os
import subprocess
from pathlib import Path

import yaml

from tests.controlplane.binaries import helm

CHART = Path(__file__).parents[2] / "deploy/helm/kuberth"
NAMESPACE = "scheduling"
ON, OFF = {"enabled": True}, {"enabled": False}
MEMBERS = [{"name": "far"}, {"name": "here", "inCluster": True}]
EVERYTHING = {"karmada": ON, "estimator": {"members": MEMBERS}, "ocm": ON, "ocmDebug": ON}


def run_helm(*arguments, namespace=NAMESPACE, **values):
    argv = [helm(), *arguments, CHART, f"--namespace={namespace}", "--values=-"]
    environment = os.environ | {"KUBECONFIG": os.devnull}
    return subprocess.run(
        argv, input=json.dumps(values), capture_output=True, text=True, env=environment
    )


def render(release="kuberth", **values):
    done = run_helm("template", release, **values)
    assert done.returncode == 0, done.stderr
    return [each for each in yaml.load_all(done.stdout, yaml.CSafeLoader) if each]


def named(kind, objects):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


def only(kind, objects):
    (found,) = named(kind, objects).values()
    return found


def templates(objects):
    return {name: each["spec"]["template"] for name, each in named("Deployment", objects).items()}


def container_of(template):
    (container,) = template["spec"]["containers"]
    return container


def arguments(objects):
    return {name: container_of(each)["args"] for name, each in templates(objects).items()}
