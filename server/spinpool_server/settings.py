"""The server's settings. Each is read from SPINPOOL_ and its name in capitals."""

from typing import Annotated

from pydantic import AfterValidator, ByteSize, DirectoryPath, Field, SecretStr
from pydantic_settings import BaseSettings

from spinpool.wire.tokens import check_token
from spinpool_store.connection import StoreSettings


def _usable(token: SecretStr) -> SecretStr:
    check_token(token.get_secret_value())
    return token


Token = Annotated[SecretStr, AfterValidator(_usable)]


class PoolSettings(BaseSettings):
    """What `up` and `server` both take."""

    model_config = StoreSettings.model_config

    user_bytes: int = Field(default=2**30, ge=1)
    user_jobs: int = Field(default=10_000, ge=1)
    user_rate: float = Field(default=1000, gt=0)
    min_free_bytes: int = Field(default=2**27, ge=0)
    job_timeout_seconds: int | None = Field(default=None, ge=1)


class UpSettings(PoolSettings):
    token: Token | None = None
    redis_memory: ByteSize | None = None


class ServerSettings(StoreSettings, PoolSettings):
    token: Token
    redis_dir: DirectoryPath | None = None
    expected_workers: int = Field(default=0, ge=0)
