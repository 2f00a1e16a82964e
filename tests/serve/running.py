"""Starting the tiny controller, and calling its ports."""

import http.client
import ssl
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

LOOPBACK = ("--bind-address=127.0.0.1", "--secure-port=0")


def start_tiny(plane, *flags, kubeconfig=None, python_flags=(), **options):
    program = Path(__file__).with_name("tiny_controller.py")
    kubeconfig = f"--kubeconfig={kubeconfig or plane.kubeconfig()}"
    argv = sys.executable, *python_flags, program, kubeconfig, *LOOPBACK, *flags
    return plane.spawn(*argv, **options)


def logged(process, text):
    process.until(lambda: text in process.output(), f"it logged {text!r}")
    return process


def signatures(plane):
    """Each `(writer, word)`, in the order that the server stored them."""
    stored = plane.api.list("v1", "ConfigMap", "default")
    stored.sort(key=lambda each: int(each["metadata"]["resourceVersion"]))
    return [pair for each in stored for pair in each["data"].items()]


class Answer(NamedTuple):
    status: int
    text: str


def unverified(pair=None):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if pair:
        context.load_cert_chain(*pair)
    return context


def call(port, path, tls=None, token=None, headers=(), method="GET", body=None):
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", port, context=tls, timeout=30)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    headers = dict(headers) | ({"Authorization": f"Bearer {token}"} if token else {})
    with closing(connection):
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            return Answer(response.status, response.read().decode())
