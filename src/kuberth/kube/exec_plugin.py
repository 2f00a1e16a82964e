"""Running a kubeconfig's credential plugin."""

import os
import subprocess
import sys
from base64 import b64encode
from typing import Any

import msgspec

from kuberth.files.read import first_mapping
from kuberth.kube.kubeconfig import ClusterEntry, ExecPlugin
from kuberth.objects.decode import convert
from kuberth.objects.errors import InputError
from kuberth.objects.meta import Fields, Time

_PATIENCE = 120
"""Seconds, for a plugin that no person is typing into."""
_EXTENSION = "client.authentication.k8s.io/exec"


class ExecCredentialStatus(Fields, frozen=True):
    """The token or client certificate that a plugin has printed."""

    token: str = ""
    client_certificate_data: str = ""
    client_key_data: str = ""
    expiration_timestamp: Time | None = None

    def __post_init__(self) -> None:
        if bool(self.client_certificate_data) != bool(self.client_key_data):
            raise ValueError("needs clientCertificateData and clientKeyData together")
        if not (self.token or self.client_key_data):
            raise ValueError("has neither a token nor a client certificate")


class _ExecCredential(Fields, frozen=True):
    api_version: str
    status: ExecCredentialStatus


def run_plugin(
    plugin: ExecPlugin, cluster: ClusterEntry, authority: bytes, origin: str
) -> ExecCredentialStatus:
    """Run the plugin, and return its credentials. Raises InputError.

    It shares our standard error, since that is where it prompts and explains.
    """
    origin = f"{origin}: exec: {plugin.command}"
    interactive = plugin.interactive_mode != "Never" and bool(sys.stdin and sys.stdin.isatty())
    if plugin.interactive_mode == "Always" and not interactive:
        raise InputError(f"{origin}: needs a terminal, as its interactiveMode is Always")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    variables = {each.name: each.value for each in plugin.env}
    variables["KUBERNETES_EXEC_INFO"] = msgspec.json.encode(request).decode()
    try:
        output = subprocess.check_output(
            [plugin.command, *plugin.args],
            stdin=None if interactive else subprocess.DEVNULL,
            env=os.environ | variables,
            timeout=None if interactive else _PATIENCE,
        )
        answer = first_mapping(output, origin)
    except OSError as error:
        problem = f"cannot be run: {error.strerror}. {plugin.install_hint}"
        raise InputError(f"{origin}: {problem.strip()}") from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"{origin}: failed with exit status {error.returncode}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"{origin}: did not finish within {_PATIENCE}s") from None
    except (InputError, ValueError):
        answer = {}
    if not answer:  # It is not shown, since it may hold a secret.
        raise InputError(f"{origin}: did not print an ExecCredential as JSON or YAML")
    credential = convert(answer, _ExecCredential, origin)
    if credential.api_version != plugin.api_version:
        raise InputError(f"{origin}: printed {credential.api_version}, not {plugin.api_version}")
    return credential.status


def _cluster_info(cluster: ClusterEntry, authority: bytes) -> dict[str, Any]:
    info: dict[str, Any] = msgspec.to_builtins(cluster) | {
        "certificate-authority": None,
        "certificate-authority-data": b64encode(authority).decode(),
        "extensions": None,
        "config": {each.name: each.extension for each in cluster.extensions}.get(_EXTENSION),
    }
    return {key: value for key, value in info.items() if value}
