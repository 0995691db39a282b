"""Problem files, read as `spinpool sample FILE` and `spinpool solve FILE` read them."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Request
from pydantic import BaseModel, ConfigDict, Field, field_validator

from spinpool.files.problems import Format
from spinpool.model import limits
from spinpool.model.problem import Vartype
from spinpool.wire.files import FileInfo
from spinpool.wire.jobs import JobInfo
from spinpool_server import openapi, problem_files
from spinpool_server.service import User, service_of

router = APIRouter(tags=["files"])

MOST_FILE_BYTES = 128 * 2**20
_MOST_READS = 100_000  # a download works out all their cuts at once
_MOST_NAME_BYTES = 255
_FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_SUBMISSION: dict[str, Any] = {
    "status_code": 202,
    "responses": openapi.errors(403, 409, 413, 422),
    "openapi_extra": _FILE_BODY,
}

Key = Annotated[str | None, Header(alias="Idempotency-Key", min_length=1, max_length=openapi.LONGEST_KEY)]


class Reading(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str = Field(
        description="The file's name. Its ending helps to recognise the format and the compression."
    )
    format: Format | None = Field(
        default=None, description="By default the format is recognised from the file."
    )
    vartype: Vartype | None = Field(
        default=None, description="SPIN is -1/+1 and BINARY is 0/1. Needed only if the file does not say."
    )
    maximize: bool | None = Field(
        default=None, description="Whether to maximise the file's objective. It overrides what the file says."
    )
    problem: int | None = Field(
        default=None,
        ge=1,
        le=2**31,
        description="Which problem to read from an OR-Library file that holds several.",
    )

    @field_validator("name")
    @classmethod
    def _check_name(cls, name: str) -> str:
        if name in ("", ".", "..") or "/" in name or "\0" in name or len(name.encode()) > _MOST_NAME_BYTES:
            raise ValueError(f"must be a file's name, with no folder, of up to {_MOST_NAME_BYTES} bytes")
        return name


class Solving(Reading):
    label: str | None = Field(default=None, description="The default is the file's name.")
    seed: int | None = Field(default=None, ge=0, le=limits.MAX_SEED)
    time_limit: float | None = Field(default=None, gt=0, description="In seconds.")


class Sampling(Solving):
    sampler: str = "auto"
    beta: float = Field(default=1.0, ge=0, description="One over the temperature.")
    num_reads: int = Field(default=100, ge=1, le=_MOST_READS, description="How many samples to draw.")
    log_z: bool = Field(default=False, description="Require ln Z in the result.")


async def _with_file(
    request: Request, user: str, reading: Reading, function: Callable[..., object], *args: object
) -> Any:
    service, how = service_of(request), reading.model_dump(include=set(Reading.model_fields) - {"name"})
    async with service.bodies.read(request, user, MOST_FILE_BYTES) as body:
        return await service.offloader.in_subprocess(user, function, body, reading.name, how, *args)


async def _submit(request: Request, user: str, key: str | None, asked: Solving, **settings: Any) -> JobInfo:
    options = asked.model_dump(include={"time_limit", "log_z"}, exclude_defaults=True)
    settings |= {"label": asked.label or asked.name, "seed": asked.seed, "options": options}
    job, source = await _with_file(request, user, asked, problem_files.as_job, settings)
    return (await service_of(request).admission.admit(user, key, job, True, 0, source=bytes(source))).info


@router.post("/v1/files/describe", responses=openapi.errors(413, 422), openapi_extra=_FILE_BODY)
async def describe_file(request: Request, user: User, reading: Annotated[Reading, Query()]) -> FileInfo:
    """Say how a problem file is read, or why it cannot be. Nothing is kept or run."""
    return FileInfo.model_validate(await _with_file(request, user, reading, problem_files.describe))


@router.post("/v1/files/sample", **_SUBMISSION)
async def sample_file(
    request: Request, user: User, asked: Annotated[Sampling, Query()], key: Key = None
) -> JobInfo:
    """Queue a job that draws Boltzmann samples of a problem file."""
    settings = asked.model_dump(include={"sampler", "beta", "num_reads"})
    return await _submit(request, user, key, asked, **settings)


@router.post("/v1/files/solve", **_SUBMISSION)
async def solve_file(
    request: Request, user: User, asked: Annotated[Solving, Query()], key: Key = None
) -> JobInfo:
    """Queue a job that looks for a problem file's best value."""
    return await _submit(request, user, key, asked, sampler="solve")
