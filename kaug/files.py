"""Users' files as bytes and as text, and output files that appear whole or not at all."""

import bz2
import functools
import gzip
import hashlib
import lzma
import math
import os
import secrets
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from kaug.errors import KaugError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PathLike = str | os.PathLike[str]

COMPRESSIONS: dict[str, Callable[..., Any]] = {
    ".gz": functools.partial(gzip.open, compresslevel=1),  # on vectors, level 9 saves a tenth in ten times as long
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}
_BROKEN = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, tarfile.TarError, zipfile.BadZipFile)


def suffixes(name: PathLike) -> tuple[str, str]:
    """The lower-case suffixes of a file's content and of its compression: `a.TXT.gz` gives `.txt`, `.gz`."""
    stem, last = os.path.splitext(str(name).lower())  # noqa: PTH122  # pathlib is slow for a million files
    return (os.path.splitext(stem)[1], last) if last in COMPRESSIONS else (last, "")  # noqa: PTH122


def decompressed(stream: IO[bytes], name: PathLike, mode: str = "rb") -> IO[bytes]:
    """`stream`, seen through the compression that its name ends in."""
    compression = suffixes(name)[1]
    return COMPRESSIONS[compression](stream, mode) if compression else stream


@contextmanager
def unpacking(name: PathLike) -> Iterator[None]:
    """Turn a decompressor's complaint into a message that names the file."""
    try:
        yield
    except _BROKEN as error:
        if isinstance(error, OSError) and error.errno:  # the system's fault, such as a full disk
            raise
        raise KaugError(f"{name} is cut short or damaged ({error}). Copy or download it again.") from error


def existing(path: PathLike) -> Path:
    path = Path(path).expanduser()
    if not path.exists():
        raise KaugError(f"{path} does not exist. Check the path.")
    return path


@contextmanager
def reading(path: PathLike) -> Iterator[IO[bytes]]:
    """A file's content, compressed or not."""
    path = existing(path)
    if path.is_dir():
        raise KaugError(f"{path} is a folder, where a file is needed.")
    with path.open("rb") as raw, unpacking(path):
        yield decompressed(raw, path)


def decode(data: bytes) -> tuple[str, str]:
    """Text and the name of its encoding: what a byte-order mark says, else UTF-8 if valid, else Windows-1252."""
    best = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252", "latin_1"],
        threshold=math.inf,
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,  # validity decides; judging by looks takes some UTF-8 for Windows-1252
    ).best()
    assert best is not None  # Latin-1 accepts any bytes
    return str(best), best.encoding


def is_binary(start: bytes | str) -> bool:
    """Judged by the first 4,096 bytes or characters. Text may have a stray NUL."""
    head = start[:4096].encode("latin-1", "replace") if isinstance(start, str) else start[:4096]
    return head.count(0) > min(4, len(head) // 20) or head.startswith(b"%PDF-")


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 16):
            digest.update(block)
    return digest.hexdigest()


def beside(path: Path) -> Path:
    """An unused hidden name on the same file system as `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name[:100]}.{secrets.token_hex(4)}.tmp")


def flush(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file, compressed as its name says. An earlier file stays until the new one is whole."""
    path = Path(path).expanduser().resolve()
    if path.is_dir():
        raise KaugError(f"{path} is a folder. Give the name of a file to write.")
    draft = beside(path)
    try:
        with draft.open("wb") as raw, decompressed(raw, path, "wb") as stream:
            yield stream
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
