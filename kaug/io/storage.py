"""Versioned, checksummed Zarr stores that appear whole or not at all.

A store is a Zarr group. Its `kaug` attribute is the manifest: format, version, metadata and a
fingerprint of every file. Zarr alone reads a lost chunk as zeros; the manifest makes that an error.
"""

import hashlib
import json
import math
import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kaug.io import files, zarr_arrays
from kaug.io.zarr_arrays import StoredArray
from kaug.runtime import drafts
from kaug.runtime.errors import DamagedStoreError, KaugError

CHUNK_BYTES = 4 << 20
Array = NDArray[Any]

_FINGERPRINTED_BYTES = 4096  # at the end of each file
_FINDER_FILE = ".DS_Store"  # macOS leaves one in each folder that it shows


@dataclass(frozen=True)
class Format:
    """A kind of store, such as a model, and the version of it that this kaug writes."""

    name: str
    version: int
    later_versions: tuple[int, ...] = ()  # that are read too, and written only for content that needs them


def digest(*values: object) -> str:
    """A hash of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()


def checksum(values: Array) -> str:
    """The SHA-256 of an array's bytes."""
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def strings(values: list[str]) -> Array:
    """Strings as an array that a store can hold."""
    return np.array(values, dtype=zarr_arrays.STRING)


def _fingerprint(path: Path) -> int:
    """A chunk ends in the CRC of its content, so its size and tail stand for all of it."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(0, size - _FINGERPRINTED_BYTES))
        return zlib.crc32(file.read(), size & 0xFFFFFFFF)


@dataclass(frozen=True)
class LazyMatrix:
    """A float32 matrix to be written, whose rows are made a slice at a time, so that it is never whole in memory."""

    shape: tuple[int, int]
    read_rows: Callable[[NDArray[np.intp]], Array]
    dtype = np.dtype(np.float32)
    itemsize = dtype.itemsize

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        return self.read_rows(np.arange(*rows.indices(len(self))))


Writable = Array | LazyMatrix


def write(folder: Path, form: Format, meta: Mapping[str, Any], arrays: Mapping[str, Writable]) -> None:
    """Make `folder` a store, the manifest last. Nobody may read it meanwhile: write it as a draft."""
    for name, values in arrays.items():
        zarr_arrays.write(folder / name, values, CHUNK_BYTES)
    fingerprints = {}
    for name in arrays:  # once all is written, since one wait for the disk then serves many files
        for path in sorted((folder / name).iterdir()):
            files.flush(path)
            fingerprints[f"{name}/{path.name}"] = _fingerprint(path)
        files.flush(folder / name)
    _write_manifest(folder, form, meta, fingerprints)


def _write_manifest(folder: Path, form: Format, meta: Mapping[str, Any], fingerprints: dict[str, int]) -> None:
    manifest = {"format": form.name, "version": form.version, "meta": dict(meta), "files": fingerprints}
    manifest["checksum"] = digest(manifest)
    group = {"zarr_format": 3, "node_type": "group", "attributes": {"kaug": manifest}}
    with files.writing(folder / "zarr.json") as file:
        file.write(json.dumps(group, indent=1).encode())
    files.flush(folder)


def _manifest(folder: Path) -> dict[str, Any]:
    """A store's manifest, unchecked. It is empty for anything else."""
    try:
        return dict(json.loads((folder / "zarr.json").read_bytes())["attributes"]["kaug"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return {}


def format_of(folder: Path) -> str | None:
    """The name of the format that a store has, or None for anything else."""
    try:
        return _manifest(folder).get("format")
    except OSError:
        return None


def holds(folder: Path, form: Format) -> bool:
    """Whether `folder` is a store of this format, in any version."""
    return _manifest(folder).get("format") == form.name


def meta_of(folder: Path) -> dict[str, Any]:
    """A store's metadata, unchecked. It is empty for anything else."""
    return dict(_manifest(folder).get("meta", {}))


def update_meta(folder: Path, form: Format, changes: Mapping[str, Any]) -> None:
    """Atomically change the metadata of a sound store that is no part of another."""
    store = Store(folder, form)
    meta = store.meta | dict(changes)
    _write_manifest(folder, store.format, meta, store.fingerprints)


class Store:
    """A store opened for reading. `meta` is its metadata, and `checksum` stands for all of its content."""

    def __init__(self, folder: files.PathLike, form: Format) -> None:
        self.folder = files.existing(folder).absolute()
        manifest = _manifest(self.folder)
        if not manifest:
            raise DamagedStoreError(
                f"{folder} is not a kaug {form.name}: its zarr.json is missing, damaged or foreign."
            )
        if manifest.get("format") != form.name:
            raise KaugError(f"{folder} is a kaug {manifest.get('format')}, where a {form.name} is needed.")
        versions = (form.version, *form.later_versions)
        if manifest.get("version") not in versions:
            raise KaugError(
                f"{folder} has {form.name} format {manifest.get('version')}, "
                f"and this kaug reads {' and '.join(map(str, versions))}. Upgrade kaug."
            )
        self.format = Format(form.name, manifest["version"])
        self.checksum: str = manifest.pop("checksum", "")
        if self.checksum != digest(manifest):
            raise self._damage_error("zarr.json was altered")
        self.meta: dict[str, Any] = manifest["meta"]
        self.fingerprints: dict[str, int] = manifest["files"]

    def _damage_error(self, fault: str) -> DamagedStoreError:
        return DamagedStoreError(f"{self.folder} is damaged: {fault}. Restore it from a copy, or make it again.")

    def __contains__(self, name: str) -> bool:
        return f"{name}/zarr.json" in self.fingerprints

    def part(self, name: str) -> "Store":
        """A store inside this one, which the metadata's `parts` binds by its checksum."""
        manifest = _manifest(self.folder / name)
        if manifest.get("checksum") != self.meta["parts"][name]:
            raise self._damage_error(f"{name} is missing or foreign")
        return Store(self.folder / name, Format(manifest["format"], manifest["version"]))

    def verify(self) -> None:
        """Check that all files are present and are this store's. Their content is checked as it is read."""
        self._verify_files("")
        for name in self.meta.get("parts", ()):
            self.part(name).verify()

    def _verify_files(self, prefix: str) -> None:
        for name, expected in self.fingerprints.items():
            if not name.startswith(prefix):
                continue
            try:
                fingerprint = _fingerprint(self.folder / name)
            except FileNotFoundError:
                raise self._damage_error(f"{name} is missing") from None
            if fingerprint != expected:
                raise self._damage_error(f"{name} was cut or altered")

    @contextmanager
    def opened(self, name: str) -> Iterator[StoredArray]:
        """An array to read parts of. What was read may be trusted once the block has ended without an error."""
        self._verify_files(f"{name}/")
        try:
            yield StoredArray.open(self.folder / name)
        except KaugError:
            raise
        except FileNotFoundError as error:
            raise self._damage_error(f"a file of {name} is missing") from error
        except ValueError as error:
            raise self._damage_error(f"a chunk of {name} fails its checksum") from error
        self._verify_files(f"{name}/")  # had the store been replaced meanwhile, the two would be mixed

    def chunks(self, name: str, rows: Array) -> Iterator[tuple[int, Array]]:
        """The first row and the values of each chunk that holds one of `rows`. The next chunk may overwrite them."""
        with self.opened(name) as array:
            yield from array.chunks(array.chunks_of(rows))

    def texts(self, name: str, stop: int | None = None) -> list[str]:
        """An array of strings, or those before `stop`, without the detour through NumPy's strings that `read` takes."""
        texts: list[str] = []
        with self.opened(name) as array:
            stop = array.shape[0] if stop is None else stop
            for first_row, chunk in array.chunks(array.chunks_between(0, stop)):
                texts += chunk[: stop - first_row].tolist()
        return texts

    def read(self, name: str, into: Array | None = None, rows: Array | None = None, stop: int | None = None) -> Array:
        """An array, some of its `rows`, or those before `stop`. The whole of it can be read `into` a given array."""
        with self.opened(name) as array:
            if rows is not None:
                return array.take(rows)
            return array[:stop] if into is None else array.read_into(into)


def check_replaceable(path: Path, form: Format) -> None:
    """Refuse a destination whose replacement would delete anything but a store of this format."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    manifest = _manifest(path)
    if manifest.get("format") != form.name:
        raise KaugError(f"{path} exists and is not a kaug {form.name}, so it is left alone. Choose another name.")
    own_files = {"zarr.json", *manifest["files"], *manifest["meta"].get("parts", ())}
    array_names = {name.partition("/")[0] for name in manifest["files"]}
    for entry in sorted(path.iterdir()):
        contents = list(entry.iterdir()) if entry.name in array_names else [entry]
        for file in contents:
            if file.relative_to(path).as_posix() not in own_files and file.name != _FINDER_FILE:
                raise KaugError(f"{file} is not part of the {form.name} and would be lost. Move it out first.")


def publish(draft: Path, path: Path, form: Format) -> None:
    """Move a finished store into place, over an earlier one of its format if there is one."""
    path = path.resolve()
    check_replaceable(path, form)
    files.copy_permissions(path, draft)
    earlier = drafts.path_beside(path)
    if path.exists():
        path.rename(earlier)
    try:
        draft.rename(path)
    except BaseException:
        if earlier.exists() and not path.exists():
            earlier.rename(path)
        raise
    files.flush(path.parent)
    shutil.rmtree(earlier, ignore_errors=True)


def save(path: Path, form: Format, meta: Mapping[str, Any], arrays: Mapping[str, Writable]) -> None:
    """Write a store atomically, replacing an earlier one of its format."""
    check_replaceable(path, form)
    with drafts.folder_beside(path) as draft:
        write(draft, form, meta, arrays)
        publish(draft, path, form)


def save_part(path: Path, form: Format, meta: Mapping[str, Any], arrays: Mapping[str, Writable]) -> None:
    """Write one task's result atomically. The first finisher wins, so a retried task is harmless."""
    with drafts.folder_beside(path) as draft:
        write(draft, form, meta, arrays)
        try:
            draft.rename(path)
        except OSError:
            if not holds(path, form):
                raise
