"""The dashboard's files. They hold no data: the page asks the REST routes for it, with the user's token."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response

router = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).parents[1] / "dashboard"
_TYPES = {".css": "text/css", ".js": "text/javascript", ".mjs": "text/javascript", ".svg": "image/svg+xml"}
_OWN_FILES_ONLY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class _File(NamedTuple):
    content: bytes
    tag: str


def _sha256(content: bytes) -> str:
    return base64.b64encode(hashlib.sha256(content).digest()).decode()


@cache
def _files() -> dict[str, _File]:
    contents = {path: path.read_bytes() for path in _FOLDER.rglob("*") if path.is_file()}
    return {
        path.relative_to(_FOLDER).as_posix(): _File(content, f'"{_sha256(content)}"')
        for path, content in contents.items()
    }


def _reply(request: Request, name: str, media_type: str, *policy: str) -> Response:
    file = _files()[name]
    headers = {
        "Content-Security-Policy": "; ".join([_OWN_FILES_ONLY, *policy]),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cache-Control": "no-cache",
        "ETag": file.tag,
    }
    if request.headers.get("if-none-match") == file.tag:
        return Response(status_code=304, headers=headers)
    return Response(file.content, headers=headers, media_type=media_type)


@router.get("/")
async def dashboard(request: Request) -> Response:
    """An import map cannot be a file of its own, so the policy allows that one script by its hash."""
    (imports,) = re.findall(rb'"importmap">(.*?)</script>', _files()["index.html"].content, re.DOTALL)
    imports = imports.replace(b"\r", b"")  # as the browser does
    scripts = f"script-src 'self' 'sha256-{_sha256(imports)}'"
    no_markup = "require-trusted-types-for 'script'; trusted-types 'none'"
    return _reply(request, "index.html", "text/html", scripts, no_markup)


@router.get("/docs")
async def api_page(request: Request) -> Response:
    return _reply(request, "docs.html", "text/html", "img-src 'self' data:")


@router.get("/static/{name:path}")
async def static_file(request: Request, name: str) -> Response:
    if name not in _files():
        raise HTTPException(404)
    return _reply(request, name, _TYPES.get(Path(name).suffix, "text/plain"))
