"""Opens a gRPC channel to one estimator, with or without TLS."""

import asyncio
import ssl

import grpc
from cryptography import x509

from kuberth.estimators.discovery import Endpoint
from kuberth.estimators.options import EstimatorOptions

_ARGUMENTS = (
    # With a shared pool, a new channel would inherit the backoff of the one that it replaces.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.client_idle_timeout_ms", 2**31 - 1),
    # Go's servers hang up on more frequent pings. It also has TCP give up on a silent peer.
    ("grpc.keepalive_time_ms", 360_000),
    ("grpc.enable_retries", 0),
)


async def open_channel(endpoint: Endpoint, options: EstimatorOptions) -> grpc.aio.Channel:
    """Return a channel that has not connected yet.

    With `trusts_anyone` it first fetches the server's certificate, which can raise OSError.
    """
    target, pems, authority = f"dns:///{endpoint}", options.pems, options.pems.authority
    if not (authority or options.trusts_anyone):
        return grpc.aio.insecure_channel(target, _ARGUMENTS)
    arguments: list[tuple[str, object]] = list(_ARGUMENTS)
    if options.trusts_anyone:
        # grpcio always verifies, so it is told to trust whatever the server shows.
        shown = await _shown_by(endpoint)
        authority = ssl.DER_cert_to_PEM_cert(shown).encode()
        arguments.append(("grpc.ssl_target_name_override", _name_in(shown) or endpoint.host))
    credentials = grpc.ssl_channel_credentials(authority, pems.key, pems.certificate)
    return grpc.aio.secure_channel(target, credentials, arguments)


async def _shown_by(endpoint: Endpoint) -> bytes:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_alpn_protocols(["h2"])
    _, writer = await asyncio.open_connection(*endpoint, ssl=context)
    shown: bytes = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    writer.transport.abort()
    return shown


def _name_in(der: bytes) -> str:
    certificate = x509.load_der_x509_certificate(der)
    names = [
        each
        for extension in certificate.extensions
        if isinstance(extension.value, x509.SubjectAlternativeName)
        for each in extension.value
        if isinstance(each, x509.DNSName | x509.IPAddress)
    ] or certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    return str(names[0].value).replace("*", "any") if names else ""
