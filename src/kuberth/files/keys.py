"""Gives a private key to the ssl module, which reads keys only from files."""

import os
import ssl
import tempfile
from pathlib import Path


def load_identity(context: ssl.SSLContext, pem: bytes) -> None:
    """Load a certificate and its private key from PEM text into the context.

    On Linux they never reach a disk, which a container may lack. Elsewhere they are in a private
    temporary folder for the moment that they take to load.
    """
    if hasattr(os, "memfd_create") and os.path.isdir("/proc/self/fd"):
        with open(os.memfd_create("identity"), "wb", buffering=0) as memory:
            memory.write(pem)
            context.load_cert_chain(f"/proc/self/fd/{memory.fileno()}", password=b"")
    else:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "identity.pem")).write_bytes(pem)
            context.load_cert_chain(path, password=b"")
