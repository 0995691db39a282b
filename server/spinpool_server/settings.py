"""The server's settings. Each is read from SPINPOOL_ and its name in capitals."""

from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings

from spinpool.contract.tokens import check_token
from spinpool_store.connection import StoreSettings


def _usable(token: SecretStr) -> SecretStr:
    check_token(token.get_secret_value())
    return token


Token = Annotated[SecretStr, AfterValidator(_usable)]


class PoolSettings(BaseSettings):
    """What `up` and `server` both take."""

    model_config = StoreSettings.model_config

    user_bytes: int = Field(default=2**30, ge=1)
    job_timeout_seconds: int = Field(default=3600, ge=1)


class UpSettings(PoolSettings):
    token: Token | None = None


class ServerSettings(StoreSettings, PoolSettings):
    token: Token
    expected_workers: int = Field(default=0, ge=0)
