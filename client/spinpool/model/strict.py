"""The base of everything a caller sends: no unknown fields, no coercion, one clear error."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from spinpool.model.caching import cached_property
from spinpool.model.errors import InvalidRequest


def unknown_name(noun: str, name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    guess = get_close_matches(name[:60], choices, n=1)
    hint = f" (did you mean {guess[0]!r}?)" if guess else ""
    return f"unknown {noun} {name!r:.60}{hint}; choose from {', '.join(choices)}"


class StrictModel(BaseModel):
    model_config = ConfigDict(
        extra="forbid", strict=True, frozen=True, allow_inf_nan=False, ignored_types=(cached_property,)
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for name in data:
                if name not in cls.model_fields:
                    cause = unknown_name("name", str(name), cls.model_fields)
                    if "beta" in cls.model_fields and str(name).lower() in ("t", "temp", "temperature"):
                        cause += ". Give `beta`, which is one over the temperature"
                    elif "options" in cls.model_fields:
                        cause += ". A sampler's own settings, such as num_sweeps, go in `options`"
                    raise InvalidRequest(cause, field=str(name)[:60])
        return data

    @classmethod
    def parse(cls, data: Any, *, field: str = "") -> Self:
        """Validate `data`, or raise `InvalidRequest` for its first fault, named under `field`."""
        try:
            return cls.model_validate(data)
        except ValidationError as failure:
            fault = failure.errors(include_url=False)[0]
        path = ".".join(str(part)[:60] for part in (field, *fault["loc"]) if part not in ("", "[key]"))
        cause = fault.get("ctx", {}).get("error")
        if isinstance(cause, InvalidRequest):
            raise cause.within(path)
        if fault["type"] == "missing":
            raise InvalidRequest("is required", field=path)
        rule = "must be an object" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
        given = fault["input"]
        shown = type(given).__name__ if isinstance(given, list | dict) else f"{given!r:.40}"
        raise InvalidRequest(f"{rule}, not {shown}", field=path or "body")
