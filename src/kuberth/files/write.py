"""Saves objects and documents, replacing a file only once the new one is complete."""

import os
import signal
import stat
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import msgspec

from kuberth.files.stdout import answering
from kuberth.objects.errors import InputError
from kuberth.objects.manifest import manifests_as_json
from kuberth.objects.meta import Object

_BUFFER = 1 << 20


def write_objects(
    path: str | os.PathLike[str], objects: Iterable[Object], fields: Mapping[str, Any] | None = None
) -> None:
    """Write a `List`, with `fields` as further top-level fields, or raise InputError.

    The name decides the format: YAML for `.yaml` or `.yml`, otherwise JSON, and gzip for `.gz`.
    """
    name = os.fspath(path)
    head = msgspec.json.encode({"apiVersion": "v1", "kind": "List", **(fields or {})})
    is_yaml = name.lower().removesuffix(".gz").endswith((".yaml", ".yml"))
    _write(name, (_yaml if is_yaml else _json)(head, manifests_as_json(objects)))


def write_document(path: str, value: object) -> None:
    """Write one value as JSON if the name ends in `.json`, and as YAML otherwise."""
    from kuberth.files.yaml_text import dump_yaml

    if path.lower().removesuffix(".gz").endswith(".json"):
        _write(path, [msgspec.json.format(msgspec.json.encode(value)), b"\n"])
    else:
        _write(path, [dump_yaml(value).encode()])


def _write(name: str, chunks: Iterable[bytes]) -> None:
    try:
        with _replacing(name) as file:
            file.writelines(_gzip(chunks) if name.lower().endswith(".gz") else chunks)
    except OSError as error:
        raise InputError(f"{name}: cannot write: {error.strerror or error}") from None
    except (RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{name}: cannot write an object: {error}") from None


def _json(head: bytes, manifests: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a List with one object to a line, which suits grep and diff."""
    yield head[:-1] + b',"items":['
    separator = b"\n"
    for each in manifests:
        yield separator + msgspec.json.format(each, indent=-1)
        separator = b",\n"
    yield b"\n]}\n"


def _yaml(head: bytes, manifests: Iterable[bytes]) -> Iterator[bytes]:
    from kuberth.files.yaml_text import dump_yaml

    yield dump_yaml(msgspec.Raw(head)).encode()
    heading = "items:\n"
    for each in manifests:
        yield (heading + dump_yaml([msgspec.Raw(each)])).encode()
        heading = ""
    if heading:
        yield b"items: []\n"


def _gzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    import zlib

    packer = zlib.compressobj(level=3, wbits=zlib.MAX_WBITS + 16)  # 16 asks for gzip's header.
    yield from map(packer.compress, chunks)
    yield packer.flush()


@contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is complete and on disk.

    It keeps the old file's mode, and a link is followed.
    """
    try:
        mode = os.stat(path).st_mode
    except FileNotFoundError:
        mode = None
    if (descriptor := _descriptor(path)) is not None:
        sys.stdout.flush()
        with answering(), open(descriptor, "wb", _BUFFER, closefd=False) as file:
            yield file
    elif (mode is not None and not stat.S_ISREG(mode)) or not os.path.basename(path):
        with open(path, "wb", _BUFFER) as file:  # A pipe or a device cannot be replaced.
            yield file
    else:
        with _beside(os.path.realpath(path), mode) as file:
            yield file


def _descriptor(path: str) -> int | None:
    """Return the descriptor that a path such as /dev/stdout names. Its file is never replaced."""
    folder, name = os.path.split(path)
    if folder in ("/dev/fd", "/proc/self/fd") and name.isdecimal() and os.path.exists(path):
        return int(name)
    return {"-": 1, "/dev/stdout": 1, "/dev/stderr": 2}.get(path)


@contextmanager
def _beside(target: str, mode: int | None) -> Iterator[BinaryIO]:
    draft = os.path.join(os.path.dirname(target), f".kuberth-{os.urandom(6).hex()}.tmp")
    try:
        with _removed_on_sigterm(draft):
            with open(draft, "xb", _BUFFER) as file:
                if mode is not None:
                    os.chmod(draft, stat.S_IMODE(mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def _removed_on_sigterm(path: str) -> Iterator[None]:
    """By default SIGTERM ends the process without running any `finally`."""

    def end(number: int, _: object) -> None:
        with suppress(OSError):
            os.unlink(path)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, end)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
