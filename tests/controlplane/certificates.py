"""A throwaway certificate authority, made with the openssl command."""

import secrets
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from tests.controlplane.binaries import binary

_CONFIG = """\
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[leaf]
basicConstraints = CA:FALSE
keyUsage = critical, digitalSignature
extendedKeyUsage = serverAuth, clientAuth
subjectAltName = IP:127.0.0.1, DNS:localhost
authorityKeyIdentifier = keyid
"""


class KeyPair(NamedTuple):
    certificate: Path
    key: Path


class Authority:
    def __init__(self, folder: Path):
        folder.mkdir()
        self._folder = folder
        self._config = folder / "openssl.cnf"
        self._config.write_text(_CONFIG)
        self.certificate, self._key = folder / "ca.crt", self.new_key()
        _openssl(
            *("req", "-x509", "-new", "-config", self._config, "-extensions", "authority"),
            *("-key", self._key, "-subj", "/CN=test authority", "-out", self.certificate),
        )

    def new_key(self) -> Path:
        key = self._folder / f"{secrets.token_hex(4)}.key"
        _openssl("ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", key)
        return key

    def issue(self, name: str, groups=()) -> KeyPair:
        """Good both for a client of that name and for a server on loopback."""
        key = self.new_key()
        request, certificate = key.with_suffix(".csr"), key.with_suffix(".crt")
        subject = "".join(f"/O={group}" for group in groups) + f"/CN={name}"
        _openssl(
            "req", "-new", "-config", self._config, "-key", key, "-subj", subject, "-out", request
        )
        _openssl(
            *("x509", "-req", "-sha256", "-in", request, "-out", certificate),
            *("-CA", self.certificate, "-CAkey", self._key, "-set_serial", secrets.randbits(63)),
            *("-extfile", self._config, "-extensions", "leaf"),
        )
        return KeyPair(certificate, key)


def _openssl(*arguments):
    program = shutil.which("openssl") or binary("openssl")
    subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)
