"""The secure port's TLS settings, kept in step with the files that they come from."""

import logging
import re
import ssl
from typing import NamedTuple

from kuberth.files.keys import load_identity
from kuberth.objects.errors import InputError
from kuberth.serve.certificates import kept_in, self_signed, server_names
from kuberth.serve.options import KeyFiles, TlsOptions
from kuberth.serve.trust import ClientAuthorities, read_pem

log = logging.getLogger(__name__)

_ALWAYS_ON = ("TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256")
_SUITE = re.compile(
    r"TLS_(?:(ECDHE_RSA|ECDHE_ECDSA)|RSA)_WITH_"
    r"(?:AES_(128|256)_(?:CBC|(GCM))_(SHA|SHA256|SHA384)|CHACHA20_POLY1305(?:_SHA256)?)"
)


class _Identity(NamedTuple):
    source: str
    certificate: bytes
    key: bytes
    names: tuple[str, ...] = ()


class Tls:
    """The secure port's certificates and client authorities, reloaded as they change.

    Listen with `context`. An SSLContext cannot forget an authority, so that one only hands each
    connection on to a current context, chosen by the server name.
    """

    def __init__(self, name: str, host: str, options: TlsOptions, trust: ClientAuthorities) -> None:
        self._options, self._trust = options, trust
        self._ciphers = _cipher_list(options.cipher_suites)
        self._main: KeyFiles | _Identity
        if options.cert_file:
            self._main = KeyFiles(options.cert_file, options.key_file)
        elif options.cert_dir:
            self._main = kept_in(options.cert_dir, name, host)
        else:
            self._main = _Identity("the self-signed certificate", *self_signed(name, host))
        self.context = self._new_context(frozenset())
        self.context.sni_callback = self._choose
        self._loaded: object = None
        self._problem = ""
        self._load()

    def refresh(self) -> None:
        """Reload what has changed. Call it before each handshake.

        If a file cannot be used, as when it is half written, the old settings stay.
        """
        before, self._problem = self._problem, ""
        try:
            self._load()
        except InputError as error:
            self._problem = str(error)
            if self._problem != before:
                log.warning("Cannot reload certificates", extra={"error": self._problem})

    def _load(self) -> None:
        self._trust.read_files()
        authorities = self._trust.clients | self._trust.proxies
        main = self._main
        if isinstance(main, KeyFiles):
            main = _read("--tls-cert-file" if self._options.cert_file else "--cert-dir", main)
        named = [_read("--tls-sni-cert-key", each) for each in self._options.named]
        if (authorities, main, named) == self._loaded:
            return
        default = self._context_for(main, authorities)
        by_name: dict[str, ssl.SSLContext] = {}
        # Names given with the flag win over those in certificates, then earlier flags over later.
        for each in sorted(named, key=lambda each: not each.names):
            context = self._context_for(each, authorities)
            for name in each.names or server_names(each.certificate):
                by_name.setdefault(name.lower(), context)
        self._default, self._by_name = default, by_name
        self.context.verify_mode = default.verify_mode
        if self._loaded:
            log.info("Reloaded certificates")
        self._loaded = authorities, main, named

    def _choose(
        self, connection: ssl.SSLObject | ssl.SSLSocket, name: str | None, _: object
    ) -> None:
        name = (name or "").lower()
        wildcard = "*." + name.partition(".")[2]
        connection.context = self._by_name.get(name) or self._by_name.get(wildcard, self._default)

    def _context_for(self, identity: _Identity, authorities: frozenset[bytes]) -> ssl.SSLContext:
        context = self._new_context(authorities)
        try:
            load_identity(context, identity.certificate + b"\n" + identity.key)
        except ssl.SSLError:
            raise InputError(
                f"{identity.source}: not a PEM certificate and its unencrypted key"
            ) from None
        return context

    def _new_context(self, authorities: frozenset[bytes]) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        is_strict = self._options.min_version == "VersionTLS13"
        context.minimum_version = ssl.TLSVersion.TLSv1_3 if is_strict else ssl.TLSVersion.TLSv1_2
        # A resumed session is not verified again, so we turn off what resumption we can.
        context.options |= ssl.OP_NO_TICKET
        context.num_tickets = 0
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self._ciphers:
            context.set_ciphers(self._ciphers)
        if authorities:
            context.load_verify_locations(cadata=b"".join(authorities))
            context.verify_mode = ssl.CERT_OPTIONAL
        return context


def verified_chain(connection: ssl.SSLObject) -> list[bytes]:
    """Return the client's certificate and those that vouch for it, as DER."""
    # This is public only from Python 3.13.
    chain = connection._sslobj.get_verified_chain() or ()  # type: ignore[attr-defined]
    return [ssl.PEM_cert_to_DER_cert(each.public_bytes()) for each in chain]


def _read(flag: str, files: KeyFiles) -> _Identity:
    key_flag = "--tls-private-key-file" if flag == "--tls-cert-file" else flag
    pems = read_pem(flag, files.certificate), read_pem(key_flag, files.key)
    return _Identity(f"{flag}: {files.certificate} with {files.key}", *pems, files.names)


def _cipher_list(suites: tuple[str, ...]) -> str:
    """From IANA's names to OpenSSL's. As in Go, the suites of TLS 1.3 cannot be turned off."""
    names = [_openssl_name(suite) for suite in suites if suite not in _ALWAYS_ON]
    if suites and not names:
        raise InputError(
            "--tls-cipher-suites: none is for TLS 1.2: use --tls-min-version=VersionTLS13 instead"
        )
    return ":".join(names)


def _openssl_name(suite: str) -> str:
    if match := _SUITE.fullmatch(suite):
        exchange, bits, mode, digest = match.groups()
        parts = exchange, f"AES{bits}" if bits else "CHACHA20_POLY1305", mode, digest
        name = "-".join(filter(None, parts)).replace("_", "-")
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).set_ciphers(name)
        except ssl.SSLError:
            pass
        else:
            return name
    raise InputError(f"--tls-cipher-suites: {suite!r} is not supported")
