"""Reads and writes numpy's files, never through pickle, and turns their faults into messages."""

import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from tokenize import TokenError
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from spinpool.files.atomic import PathLike, replacing
from spinpool.files.text import read_past
from spinpool.model.errors import InvalidRequest, TooLarge

Shape = tuple[int, ...]

NPY_START, NPZ_STARTS = b"\x93NUMPY", (b"PK\x03\x04", b"PK\x05\x06")
_MOST_SPARSE_BYTES = 2**32
# What zipfile and numpy raise for a damaged file, or one whose header claims an absurd size.
_DAMAGE = (
    BadZipFile,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TokenError,
    TypeError,
    ValueError,
    zlib.error,
)


@contextmanager
def _damage_reported(verdict: str) -> Iterator[None]:
    try:
        yield
    except InvalidRequest:
        raise
    except _DAMAGE as error:
        raise InvalidRequest(f"{verdict}: {error}") from None


@contextmanager
def opened(path: PathLike, what: str, format_version: int) -> Iterator[NpzFile]:
    """A file of any format up to `format_version`."""
    with open(path, "rb") as stream:
        try:
            with _damage_reported(f"is not {what}"), NpzFile(stream) as file:
                if "format_version" not in file:
                    raise InvalidRequest(f"is not {what}: it has no format_version")
                if (found := int(file["format_version"])) not in range(1, format_version + 1):
                    advice = f"upgrade spinpool, or check that it is {what}"
                    raise InvalidRequest(f"has format {found}, not {format_version}; {advice}")
                yield file
        except InvalidRequest as error:
            raise InvalidRequest(f"{path}: {error}") from None


def write(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """As `numpy.savez_compressed`, but whole or not at all, and several times faster on samples."""
    with replacing(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=4) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                np.save(entry, array, allow_pickle=False)


def read_values(file: IO[bytes], shape: Shape, dtype: np.dtype, is_fortran: bool = False) -> np.ndarray:
    size = math.prod(shape) * dtype.itemsize
    data = read_past(file, size)
    if len(data) != size:
        fault = "is cut short" if len(data) < size else "has more bytes than that"
        raise InvalidRequest(f"its header gives shape {shape}, but it {fault}")
    return np.frombuffer(data, dtype).reshape(shape, order="F" if is_fortran else "C")


def _header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def read_npy(file: IO[bytes], check: Callable[[Shape], None] = lambda shape: None) -> np.ndarray:
    """`check` sees the shape before any value is read."""
    with _damage_reported("is a damaged .npy file"):
        shape, is_fortran, dtype = _header(file)
        if dtype.kind not in "biuf":
            raise InvalidRequest(
                f"holds {dtype.name} values, not real numbers; if its rows differ in length, make them equal"
            )
        check(shape)
        return read_values(file, shape, dtype, is_fortran)


def read_npz(
    file: IO[bytes], choose: Callable[[dict[str, Shape]], str], check: Callable[[Shape], None]
) -> np.ndarray:
    """The array that `choose` names, given the shape of each."""
    with _damage_reported("is not a readable .npz file"), ZipFile(file) as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise InvalidRequest("is a zip archive with no arrays; unpack it, or save a spreadsheet as CSV")
        shapes = {name.removesuffix(".npy"): _header(archive.open(name))[0] for name in names}
        return read_npy(archive.open(f"{choose(shapes)}.npy"), check)


def read_sparse(file: IO[bytes], check: Callable[[Shape], None]) -> Any:
    """The matrix that `scipy.sparse.save_npz` wrote, by rows; or None if the file holds something else."""
    with _damage_reported("is not a readable .npz file"):
        with ZipFile(file) as archive:
            if not {"format.npy", "shape.npy", "data.npy"} <= set(archive.namelist()):
                return None
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_SPARSE_BYTES:
                raise TooLarge(f"is over the limit of {_MOST_SPARSE_BYTES:,} bytes once unpacked")
        from scipy import sparse  # slow to import

        file.seek(0)
        check((matrix := sparse.load_npz(file)).shape)
        if matrix.dtype.kind not in "biuf":
            raise InvalidRequest(f"holds {matrix.dtype.name} values, not real numbers")
        if hasattr(matrix, "check_format"):  # scipy follows its indices blindly
            matrix.check_format(full_check=True)
        return sparse.csr_array(matrix)
