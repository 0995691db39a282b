"""The dashboard's files. They hold no data: the page asks the REST routes for it, with the user's token."""

from functools import cache
from importlib.resources import files

from fastapi import APIRouter, HTTPException, Response

router = APIRouter(include_in_schema=False)

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_OWN_FILES_ONLY = (
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)


@cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (files("spinpool_server") / "dashboard").iterdir()}


def _reply(name: str, policy: str = _OWN_FILES_ONLY) -> Response:
    headers = _HEADERS | {"Content-Security-Policy": policy}
    return Response(_files()[name], headers=headers, media_type=_TYPES[name.rpartition(".")[2]])


@router.get("/")
async def dashboard() -> Response:
    return _reply("index.html")


@router.get("/docs")
async def api_page() -> Response:
    return _reply("docs.html", "frame-ancestors 'none'")


@router.get("/static/{name}")
async def static_file(name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    return _reply(name)
