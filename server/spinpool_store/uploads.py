"""What users send to the Solver API beside their jobs. Each expires, and the oldest make way."""

from typing import Any, NamedTuple

from spinpool.model.errors import InvalidRequest, JobNotFound, PoolBusy, TooLarge
from spinpool_store.memory import MemoryGauge
from spinpool_store.pieces import PIECE_BYTES, Buffer, pieces_of
from spinpool_store.scripts import AsyncScripts

_SHARE_OF_STORAGE = 4  # a user's uploads may take a quarter of what their jobs may, or of Redis's free memory
_MOST_UPLOADS = 1000


class Part(NamedTuple):
    number: int
    size: int
    checksum: str


class Upload(NamedTuple):
    size: int
    is_sealed: bool
    parts: list[Part]  # those that have arrived whole, in order


class UploadStore:
    def __init__(self, scripts: AsyncScripts, user_bytes: int) -> None:
        self._scripts, self._user_bytes, self._gauge = scripts, user_bytes, MemoryGauge(scripts)

    async def _run(self, action: str, user: str, upload_id: str, *args: Any) -> Any:
        reply = await self._scripts.run("upload", action, user, upload_id, *args)
        if reply is None:
            raise JobNotFound(f"you have no upload {upload_id!r:.80}; if it has expired, send it again")
        return reply

    async def begin(self, user: str, upload_id: str, size: int, keep_seconds: int) -> None:
        memory = await self._gauge.read(may_be_old=size < PIECE_BYTES)
        most, room = (min(self._user_bytes, of) // _SHARE_OF_STORAGE for of in (memory.capacity, memory.free))
        if size > most:
            raise TooLarge(f"{size:,} bytes is over this pool's limit of {most:,}", field="size")
        if size > room:
            raise PoolBusy(f"the pool's Redis has room for an upload of only {room:,} bytes; try again later")
        await self._run("begin", user, upload_id, size, keep_seconds, room, _MOST_UPLOADS)

    async def put(self, user: str, upload_id: str, number: int, part: Buffer, checksum: str = "-") -> None:
        """A part that is sent again replaces the one before."""
        for index, piece in enumerate(pieces_of(part)):
            if not await self._run("put", user, upload_id, number, len(part), checksum, index, piece):
                raise InvalidRequest("the upload is complete, or has no room left for this part")

    async def seal(self, user: str, upload_id: str) -> None:
        await self._run("seal", user, upload_id)

    async def describe(self, user: str, upload_id: str) -> Upload:
        size, is_sealed, parts = await self._run("describe", user, upload_id)
        return Upload(
            int(size), bool(is_sealed), sorted(Part(int(n), int(s), c.decode()) for n, s, c in parts)
        )

    async def read(self, user: str, upload_id: str) -> bytearray:
        upload, data = await self.describe(user, upload_id), bytearray()
        if sum(part.size for part in upload.parts) != upload.size:
            raise InvalidRequest(f"upload {upload_id} is not complete")
        for part in upload.parts:
            for index in range(-(-part.size // PIECE_BYTES)):
                data += await self._run("get", user, upload_id, part.number, index)
        return data
