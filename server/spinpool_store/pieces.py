"""Requests and results that are too large to move at once, which would hold up everyone else's.

A small value is a Redis string. A large one is a list of pieces: it grows under a staged key that expires,
and the script that admits or commits its job renames it. So no job is ever seen with half a value.
"""

import secrets
from collections.abc import Iterator
from typing import NamedTuple, Self

PIECE_BYTES = 1_000_000  # with Redis's header, this just fits one of its allocator's sizes
# Redis serves nobody during an fsync, so none may find more than a few pieces to write.
_PIECES_PER_SYNC = 4

Buffer = bytes | bytearray  # a bytearray grows without being copied


def piece_of(data: Buffer | memoryview, index: int) -> memoryview:
    return memoryview(data)[index * PIECE_BYTES : (index + 1) * PIECE_BYTES]


def count_pieces(data: Buffer | memoryview) -> int:
    return -(-len(data) // PIECE_BYTES)


def pieces_of(data: Buffer | memoryview) -> Iterator[memoryview]:
    return (piece_of(data, index) for index in range(count_pieces(data)))


def is_sync_due(pieces_staged: int) -> bool:
    return pieces_staged % _PIECES_PER_SYNC == 0


class Value(NamedTuple):
    """A value as scripts take it."""

    body: bytes | str  # the value, or if it has pieces, the name that they are staged under
    pieces: int
    size: int

    @classmethod
    def of(cls, data: Buffer) -> Self:
        if len(data) <= PIECE_BYTES:
            return cls(bytes(data), 0, len(data))
        return cls(secrets.token_hex(16), count_pieces(data), len(data))
