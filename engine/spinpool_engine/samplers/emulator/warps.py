"""The ways in which the emulated device can get a problem wrong, and their named sizes."""

from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema

from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel, unknown_name

Size = Annotated[float, Field(ge=0, le=100)]
_MOST_STRENGTH = 10


class Warp(StrictModel):
    """Applied in this order to beta times the problem's -1/+1 form. The defaults change nothing."""

    field_step: Size = Field(default=0, description="Fields are rounded to multiples of this.")
    coupling_step: Size = Field(default=0, description="Couplings are rounded to multiples of this.")
    gain: Size = Field(
        default=0,
        description="The spread of the random factor, around 1, that multiplies each field and coupling.",
    )
    offset: Size = Field(default=0, description="The spread of the random error that is added to each field.")
    coupling_offset: Size = Field(
        default=0, description="The spread of the random error that is added to each coupling."
    )
    leak: Size = Field(default=0, description="The share of its neighbours' fields that a qubit gets.")
    susceptibility: float = Field(
        default=0,
        ge=-1,
        le=1,
        description="For each neighbour, a field gains this times the coupling times that neighbour's field.",
    )
    saturation: float | None = Field(
        default=None,
        ge=1e-3,
        le=1e6,
        description="Limits large terms: with this as s, each term x becomes s tanh(x / s).",
    )
    beta: float = Field(
        default=1, gt=0, le=100, description="The device's true beta, divided by the beta that was asked for."
    )


# D-Wave's figures for integrated control errors are in programmed units, which this turns into beta E.
_DEVICE_BETA = 6.0

PRESETS = {
    "hardware": Warp(
        field_step=0.016 * _DEVICE_BETA,
        coupling_step=0.009 * _DEVICE_BETA,
        offset=0.015 * _DEVICE_BETA,
        coupling_offset=0.012 * _DEVICE_BETA,
        susceptibility=-0.02 / _DEVICE_BETA,
    ),
    "harsh": Warp(gain=0.3, offset=1.0, leak=0.3),
    "all": Warp(gain=0.2, offset=0.3, leak=0.15, saturation=1.0, beta=0.7),
}


def _as_warp(value: Any) -> Warp:
    if isinstance(value, dict):
        return Warp.parse(value)
    if isinstance(value, str):
        if value not in PRESETS:
            raise InvalidRequest(unknown_name("preset", value, PRESETS))
        return PRESETS[value]
    if type(value) not in (int, float) or not 0 <= value <= _MOST_STRENGTH:
        raise InvalidRequest(
            f"must be a preset ({', '.join(PRESETS)}), a strength from 0 to {_MOST_STRENGTH}, "
            "or a dictionary with the size of each kind of distortion"
        )
    return Warp(
        **{name: value * size for name, size in PRESETS["harsh"].model_dump(exclude_unset=True).items()}
    )


_FORMS = [{"enum": list(PRESETS)}, {"type": "number", "minimum": 0}, Warp.model_json_schema()]
AnyWarp = Annotated[Warp, PlainValidator(_as_warp), WithJsonSchema({"anyOf": _FORMS})]
