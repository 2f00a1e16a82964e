"""Reads a path's text, whether it is a file, a pipe or standard input, compressed or not."""

import codecs
import io
import os
import stat
import sys
from typing import BinaryIO

from kuberth.objects.errors import InputError

STDIN = "-"
MAX_BYTES = 8 << 30
"""For one file, as stored and as decompressed."""
MAX_RATIO = 400
"""Dumps shrink to between a tenth and a hundredth. Bombs come close to gzip's best, 1,030."""
_ANY_RATIO_UP_TO = 64 << 20
_CHUNK = 1 << 20
_HEAD = 512
_GZIP = b"\x1f\x8b"
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def name_of(path: str) -> str:
    """Return the name that messages use for a path."""
    return "<stdin>" if path == STDIN else path


def read_text(path: str) -> bytes:
    """Return the content as UTF-8 without a byte order mark, or raise InputError.

    Bytes that are not valid UTF-8 are passed on, for the parser to report with their line.
    """
    try:
        data = _read(path)
        if data.startswith(_GZIP):
            data = _decompress(data)
        encoding = _encoding(data[:_HEAD])
        if encoding != "utf-8":
            data = data.decode(encoding).encode()
        return data.removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        problem = error.strerror or str(error)
    except UnicodeDecodeError as error:
        problem = f"is not valid {error.encoding.upper()}: {error.reason}"
    except ValueError as error:
        problem = str(error)
    except MemoryError:
        problem = "does not fit in memory"
    raise InputError(f"{name_of(path)}: {problem}")


def _read(path: str) -> bytes:
    if path == STDIN:
        if sys.stdin is None:
            raise ValueError("is closed")
        return _drain(sys.stdin.buffer)
    with open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return _drain(file)
        _check_size(status.st_size)
        _check_head(file.read(_HEAD))
        file.seek(0)
        return file.readall()


def _drain(stream: BinaryIO) -> bytes:
    data = io.BytesIO()
    # One read at a time, so that a terminal's end of file is noticed at once.
    while chunk := getattr(stream, "read1", stream.read)(_CHUNK):
        if not data.tell() and len(chunk) >= _HEAD:
            _check_head(chunk[:_HEAD])
        _check_size(data.tell() + len(chunk))
        data.write(chunk)
    return data.getvalue()


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"holds more than {MAX_BYTES >> 30} GiB, the limit for one file")


def _check_head(head: bytes) -> None:
    """Refuse a binary file before reading all of it."""
    if not head.startswith(_GZIP):
        _encoding(head)


def _decompress(data: bytes) -> bytes:
    import gzip
    import zlib

    packed, size = io.BytesIO(data), 0
    try:
        with gzip.GzipFile(fileobj=packed) as file:
            # Measure first and keep nothing, so that a bomb takes no memory.
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                _check_size(size)
                if size > max(_ANY_RATIO_UP_TO, MAX_RATIO * packed.tell()):
                    raise ValueError(
                        f"decompresses to more than {MAX_RATIO} times its size, which is the "
                        "limit; if you trust it, decompress it first"
                    )
            file.seek(0)
            return file.read(size)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"is a damaged gzip file: {error}") from None


def _encoding(head: bytes) -> str:
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    if b"\0" not in head and not head.startswith(_GZIP):
        return "utf-8"
    # JSON and YAML start in ASCII, so UTF-16 without a mark shows as every other byte zero.
    match [bool(byte) for byte in head[:4]]:
        case [True, False, True, _] | [True, False]:
            return "utf-16-le"
        case [False, True, _, True] | [False, True]:
            return "utf-16-be"
    raise ValueError("is not JSON or YAML text; if it is an archive, unpack it first")
