"""Writing and reading the one kind of Zarr 3 array that stores hold.

An array is a folder with a `zarr.json` and a file for each chunk of whole rows. The last chunk is padded. Floats are
kept as they are, since vectors hardly shrink, and all else is compressed. Each file ends in the CRC-32C of the rest.

The `zarr` package writes them. Chunks are read with its codecs but without it, since it is slow to import and copies
each chunk several times. The tests hold that reading to the package's own.
"""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

import google_crc32c
import numpy as np
from numcodecs import Blosc, VLenUTF8, blosc
from numpy.typing import NDArray

Array = NDArray[Any]

STRING = np.dtypes.StringDType()

_CRC_BYTES = 4
_CHUNKS_AT_ONCE = 2  # Zarr copies all that it is given, so arrays pass through it in slices
_BLOSC = Blosc()  # a chunk says itself how it was compressed
blosc.use_threads = False  # as Zarr sets it: kaug's own threads unpack chunks side by side


class Writable(Protocol):
    """An array, or anything that makes the rows of one a slice at a time."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, rows: slice, /) -> Array: ...


def _checked(content: Array) -> Array:
    """A file's bytes without the checksum that ends them. It raises ValueError if that is wrong."""
    payload = content[:-_CRC_BYTES]
    expected = int.from_bytes(content[-_CRC_BYTES:].data, "little")
    if google_crc32c.value(payload) != expected:
        raise ValueError("the chunk fails its checksum")
    return payload


@dataclass(frozen=True)
class StoredArray:
    """An array on disk. A slice of it gives those rows."""

    folder: Path
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    chunk_rows: int

    @classmethod
    def open(cls, folder: Path) -> Self:
        metadata = json.loads((folder / "zarr.json").read_bytes())
        dtype = STRING if metadata["data_type"] == "string" else np.dtype(metadata["data_type"]).newbyteorder("<")
        return cls(folder, tuple(metadata["shape"]), dtype, metadata["chunk_grid"]["configuration"]["chunk_shape"][0])

    @property
    def chunk_shape(self) -> tuple[int, ...]:
        return self.chunk_rows, *self.shape[1:]

    def chunk_path(self, index: int) -> Path:
        return self.folder / (f"c.{index}" + ".0" * (len(self.shape) - 1))

    def chunks_between(self, start: int, stop: int) -> range:
        """The chunks that hold the rows from `start` to `stop`."""
        return range(start // self.chunk_rows, math.ceil(stop / self.chunk_rows))

    def chunks_of(self, rows: Array) -> list[int]:
        """The chunks that hold these rows, in order."""
        return list(np.flatnonzero(np.bincount(rows // self.chunk_rows)).tolist())

    def chunks(self, indices: Iterable[int]) -> Iterator[tuple[int, Array]]:
        """The first row and the values of each of these chunks. The next chunk may overwrite the values.

        Strings come as Python's objects.
        """
        buffer = np.empty(math.prod(self.chunk_shape) * self.dtype.itemsize + _CRC_BYTES, np.uint8)
        for index in indices:
            first_row = index * self.chunk_rows
            values = self._read_chunk(self.chunk_path(index), buffer).reshape(self.chunk_shape)
            yield first_row, values[: self.shape[0] - first_row]

    def _read_chunk(self, path: Path, buffer: Array) -> Array:
        if self.dtype.kind == "f":
            with path.open("rb") as file:
                size = file.readinto(buffer.data)
            return _checked(buffer[:size]).view(self.dtype)
        compressed = _checked(np.frombuffer(path.read_bytes(), np.uint8))  # `np.fromfile` would hold the GIL
        if self.dtype == STRING:
            return np.asarray(VLenUTF8().decode(_BLOSC.decode(compressed)))
        values = buffer[:-_CRC_BYTES].view(self.dtype)
        _BLOSC.decode(compressed, out=values)
        return values

    def packed_chunks(self) -> list[Array]:
        """The bytes of each chunk's file."""
        return [np.fromfile(self.chunk_path(index), np.uint8) for index in self.chunks_between(0, self.shape[0])]

    def unpacked(self, index: int, packed: Array) -> Array:
        """The rows of one of those chunks, in an array of integers. It needs no file."""
        values = np.frombuffer(_BLOSC.decode(_checked(packed)), self.dtype).reshape(self.chunk_shape)
        return values[: self.shape[0] - index * self.chunk_rows]

    def read_into(self, values: Array, start: int = 0) -> Array:
        """Fill `values` with the rows from `start` on, and return them."""
        stop = start + len(values)
        for first_row, chunk in self.chunks(self.chunks_between(start, stop)):
            wanted = chunk[max(0, start - first_row) : stop - first_row]
            offset = max(0, first_row - start)
            values[offset : offset + len(wanted)] = wanted
        return values

    def take(self, rows: Array) -> Array:
        """Some rows, in any order."""
        values = np.empty((len(rows), *self.shape[1:]), self.dtype)
        chunk_of_row = rows // self.chunk_rows
        for first_row, chunk in self.chunks(self.chunks_of(rows)):
            wanted = np.flatnonzero(chunk_of_row == first_row // self.chunk_rows)
            values[wanted] = chunk[rows[wanted] - first_row]
        return values

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self.shape[0])
        return self.read_into(np.empty((max(0, stop - start), *self.shape[1:]), self.dtype), start)


def write(folder: Path, values: Writable, chunk_bytes: int) -> None:
    """Make `folder` an array, with at most so many bytes of values in each chunk."""
    import zarr  # which a command that only reads need not load
    from zarr.codecs import BloscCodec, Crc32cCodec

    row_bytes = values.dtype.itemsize * math.prod(values.shape[1:])
    rows = max(1, values.shape[0])
    chunk_count = math.ceil(rows / max(1, chunk_bytes // row_bytes))
    chunk_rows = math.ceil(rows / chunk_count)  # so that the last needs next to no padding
    compression = [] if values.dtype.kind == "f" else [BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")]
    array = zarr.create_array(
        folder,
        shape=values.shape,
        dtype=values.dtype,
        chunks=(chunk_rows, *values.shape[1:]),
        chunk_key_encoding={"name": "default", "separator": "."},
        compressors=[*compression, Crc32cCodec()],
        overwrite=True,
        config={"write_empty_chunks": True},
    )
    step = _CHUNKS_AT_ONCE * chunk_rows
    for start in range(0, values.shape[0], step):
        array[start : start + step] = values[start : start + step]
