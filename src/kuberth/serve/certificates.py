"""Making a self-signed certificate, and reading the names in a given one."""

import ipaddress
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import ExtendedKeyUsageOID

from kuberth.objects.errors import InputError
from kuberth.serve.options import KeyFiles

_PEM = serialization.Encoding.PEM


def self_signed(name: str, host: str) -> tuple[bytes, bytes]:
    """Make a certificate and its key, as PEM, that are valid for loopback and for `host`."""
    # RSA, since a list of cipher suites written for kube-scheduler may allow nothing else.
    key = rsa.generate_private_key(65537, 2048)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    addresses = map(ipaddress.ip_address, sorted({"127.0.0.1", "::1", host or "::"}))
    names = [x509.IPAddress(each) for each in addresses if not each.is_unspecified]
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=3650))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost"), *names]), False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    secret = key.private_bytes(
        _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return certificate.public_bytes(_PEM), secret


def kept_in(folder: str, name: str, host: str) -> KeyFiles:
    """Return the pair that an earlier run left in `folder`, or else write a new one there."""
    paths = Path(folder, f"{name}.crt"), Path(folder, f"{name}.key")
    try:
        if not any(path.exists() for path in paths):
            os.makedirs(folder, exist_ok=True)
            for path, pem, mode in zip(paths, self_signed(name, host), (0o644, 0o600), strict=True):
                draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
                draft.touch(mode, exist_ok=False)
                draft.write_bytes(pem)
                draft.replace(path)
    except OSError as error:
        raise InputError(f"--cert-dir: {folder}: cannot write: {error.strerror}") from None
    return KeyFiles(str(paths[0]), str(paths[1]))


def server_names(pem: bytes) -> list[str]:
    """Return a certificate's common name and DNS names."""
    certificate = x509.load_pem_x509_certificate(pem)
    names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return [str(each.value) for each in names] + [
        name
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for name in extension.value.get_values_for_type(x509.DNSName)
    ]


def in_bundle(pem: bytes) -> frozenset[bytes]:
    """Return each certificate of a PEM bundle as DER. Raises ValueError."""
    certificates = x509.load_pem_x509_certificates(pem)
    return frozenset(each.public_bytes(serialization.Encoding.DER) for each in certificates)
