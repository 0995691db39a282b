"""A stored result as values whose large parts are read only when they are asked for."""

import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgpack
import numpy as np

from spinpool.wire.packing import DTYPES, array_shape, unpack, unpack_bits
from spinpool_store.results import StoredResult

BATCH_ENTRIES = 2**15  # about a millisecond of work
_WINDOW_BYTES = 4096  # a value that takes more is lazy
_MAPS, _LISTS = {*range(0x80, 0x90), 0xDE, 0xDF}, {*range(0x90, 0xA0), 0xDC, 0xDD}
_EXTENSION_HEADS = {0xC8: 4, 0xC9: 6}  # their bytes: this one, the length, and the type


class Lazy(ABC):
    """A list or a map that gives its members in batches. A member may be lazy too."""

    is_map = False

    @abstractmethod
    def batches(self) -> AsyncIterator[Any]:
        """Lists, arrays or dicts, none of them empty. Finish with each before taking the next."""


class LazyArray(Lazy):
    """`first` counts the entries between `start` and this array, which may be a row of another."""

    def __init__(
        self, result: StoredResult, code: int, shape: tuple[int, ...], start: int, first: int = 0
    ) -> None:
        self.shape, self._result, self._code, self._start, self._first = shape, result, code, start, first

    def _rows(self, first: int, shape: tuple[int, ...]) -> "LazyArray":
        first = self._first + first * math.prod(self.shape[1:])
        return LazyArray(self._result, self._code, shape, self._start, first)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> "LazyArray":
        first, end, _ = rows.indices(len(self))
        return self._rows(first, (end - first, *self.shape[1:]))

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(DTYPES.get(self._code, np.int8))

    def reshape(self, shape: tuple[int, ...]) -> "LazyArray":
        return self._rows(0, shape)

    async def read(self) -> np.ndarray:
        count = math.prod(self.shape)
        if self._code in DTYPES:
            kind = self.dtype
            data = await self._result.read(self._start + self._first * kind.itemsize, count * kind.itemsize)
            return np.frombuffer(data, kind).reshape(self.shape)
        first, spare = divmod(self._first, 8)
        data = await self._result.read(self._start + first, (spare + count + 7) // 8)
        return unpack_bits(self._code, data, spare + count)[spare:].reshape(self.shape)

    async def batches(self) -> AsyncIterator[Any]:
        step = BATCH_ENTRIES // math.prod(self.shape[1:])
        for first in range(0, len(self), step or 1):
            yield await self[first : first + step].read() if step else [self._rows(first, self.shape[1:])]


def _unpacker(data: bytearray) -> msgpack.Unpacker:
    unpacker = msgpack.Unpacker(read_size=len(data))
    unpacker.feed(data)
    return unpacker


def _ends(data: bytearray) -> Iterator[int]:
    """Where each whole value in `data` ends."""
    unpacker = _unpacker(data)
    with suppress(msgpack.OutOfData):
        while True:
            unpacker.skip()
            yield unpacker.tell()


class _Cursor:
    def __init__(self, result: StoredResult) -> None:
        self._result, self._at = result, 0

    async def small_members(self, most: int, is_map: bool) -> Any:
        """As many of a container's next members as fit in the window, which may be none."""
        window, each = await self._result.read(self._at, _WINDOW_BYTES), 1 + is_map
        ends = [0, *islice(_ends(window), most * each)][::each]
        self._at, packer = self._at + ends[-1], msgpack.Packer()
        head = (packer.pack_map_header if is_map else packer.pack_array_header)(len(ends) - 1)
        return unpack(head + window[: ends[-1]])

    async def value(self, window_bytes: int = _WINDOW_BYTES) -> Any:
        window = await self._result.read(self._at, window_bytes)
        if end := next(_ends(window), 0):
            self._at += end
            return unpack(window[:end])
        if (is_map := window[0] in _MAPS) or window[0] in _LISTS:
            unpacker = _unpacker(window)
            count = unpacker.read_map_header() if is_map else unpacker.read_array_header()
            self._at += unpacker.tell()
            return _Container(self, count, is_map)
        if head := _EXTENSION_HEADS.get(window[0]):
            shape, axes_bytes = array_shape(window[head:])
            array = LazyArray(self._result, window[head - 1], shape, self._at + head + axes_bytes)
            self._at += head + int.from_bytes(window[1 : head - 1])
            return array
        if len(window) < window_bytes:
            raise ValueError("the stored result ends early")
        return await self.value(4 * window_bytes)  # a long text


class _Container(Lazy):
    def __init__(self, cursor: _Cursor, count: int, is_map: bool) -> None:
        self._cursor, self._left, self.is_map = cursor, count, is_map

    async def batches(self) -> AsyncIterator[Any]:
        cursor = self._cursor
        while self._left:
            if not (batch := await cursor.small_members(self._left, self.is_map)):
                first = await cursor.value()
                batch = {first: await cursor.value()} if self.is_map else [first]
            self._left -= len(batch)
            yield batch


async def lazily(result: StoredResult) -> Any:
    """The result's fields. They can be gone through once, in order."""
    return await _Cursor(result).value()


async def outline(value: Any) -> Any:
    """`value` with plain lists and dicts, in which only large arrays are still lazy."""
    if not isinstance(value, _Container):
        return value
    if value.is_map:
        return {name: await outline(each) async for batch in value.batches() for name, each in batch.items()}
    return [await outline(each) async for batch in value.batches() for each in batch]


async def read_array(array: LazyArray | np.ndarray) -> np.ndarray:
    return await array.read() if isinstance(array, LazyArray) else array


async def read_rows(array: LazyArray | np.ndarray, first: int, count: int) -> np.ndarray:
    return await read_array(array[first : first + count])
