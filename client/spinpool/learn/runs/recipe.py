"""What to train and how: everything that, with the data and the sampler, fixes the result."""

from dataclasses import is_dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, PlainValidator, field_validator

from spinpool.learn.models.centred import CentredMachine
from spinpool.learn.models.examples import Bits, Examples, as_bits
from spinpool.learn.models.machine import TwoLayers
from spinpool.learn.runs import layout
from spinpool.learn.trainers import corruption
from spinpool.learn.trainers.table import DEFAULT_METHOD, TRAINERS
from spinpool.learn.trainers.trainer import Trainer
from spinpool.model.errors import InvalidRequest
from spinpool.model.strict import StrictModel, unknown_name

Task = Literal["denoise", "blackout"]
CORRUPTIONS = {"denoise": corruption.flip, "blackout": corruption.blackout}
DEFAULT_UNITS = 128
JOINT_METHOD = "joint-pcd"
SHAPE_FIELDS = ("units", "hidden", "visible", "mask", "graph", "visible_nodes")

_Graph = Annotated[Any, PlainValidator(layout.as_graph)]


class Recipe(StrictModel):
    """The checked settings of a training run: the machine's shape, the method and its schedule.

    `train` makes one from its keywords, and describes each field. A field that is None takes the method's
    default, or the starting model's shape.

    Examples:
        >>> from spinpool import learn
        >>> learn.Recipe(method="cd", steps=50).trainer.batch
        512
    """

    method: str = DEFAULT_METHOD
    task: Task = "denoise"
    units: int | None = Field(default=None, ge=0, le=100_000)
    hidden: _Graph = None
    visible: _Graph = None
    mask: Annotated[Any, PlainValidator(layout.as_mask)] = None
    graph: _Graph = None
    visible_nodes: Annotated[Any, PlainValidator(layout.as_nodes)] = None
    separate_decoder: bool = False
    steps: int | None = Field(default=None, ge=1)
    batch: int | None = Field(default=None, ge=1, le=10_000)
    rate: float | None = Field(default=None, gt=0)
    k: int | None = Field(default=None, ge=1)
    weight_decay: float | None = Field(default=None, ge=0)
    l1_decay: float | None = Field(default=None, ge=0)
    coupling_scale: float | None = Field(default=None, gt=0)
    validation: float = Field(default=0.1, ge=0, lt=1)
    checks: int = Field(default=20, ge=1)
    patience: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0)

    @field_validator("*", mode="before")
    @classmethod
    def _from_numpy(cls, value: Any) -> Any:
        return value.item() if isinstance(value, np.generic) else value

    @field_validator("method")
    @classmethod
    def _is_known(cls, method: str) -> str:
        if method not in TRAINERS:
            raise InvalidRequest(unknown_name("method", method, TRAINERS))
        return method

    @classmethod
    def for_start(cls, fields: dict[str, Any], start: TwoLayers | None) -> Self:
        """Check the keywords of `train`. A machine on one graph, or with no hidden units, gets joint PCD."""
        recipe = cls.parse(
            {name: value for name, value in fields.items() if name != "method" or value is not None}
        )
        is_whole = (
            recipe.graph is not None
            or recipe.units == 0
            or (start and (len(start.nodes) or not start.shape[1]))
        )
        if is_whole and fields.get("method") in (None, "pcd"):
            return recipe.model_copy(update={"method": JOINT_METHOD})
        return recipe

    @property
    def trainer(self) -> Trainer:
        """The method's `Trainer`, with this recipe's `steps`, `batch` and `rate` in place of its defaults."""
        given = self.model_dump(include={"steps", "batch", "rate"}, exclude_none=True)
        return replace(TRAINERS[self.method], **given)

    def schedule(self, trainer: Trainer, examples: int) -> Any:
        """Return the trainer's schedule for a run on this many examples, with this recipe's settings."""
        schedule = trainer.schedule(trainer.steps, trainer.rate, examples)
        given = self.model_dump(
            include={"k", "weight_decay", "l1_decay", "coupling_scale"}, exclude_none=True
        )
        for name in given:
            if not (is_dataclass(schedule) and hasattr(schedule, name)):
                raise InvalidRequest(f"is not a setting of {trainer.title}", field=name)
        return replace(schedule, **given) if given else schedule

    def minibatch(self, rng: np.random.Generator, examples: Examples) -> list[Bits]:
        """Return what the trainer's `step` takes: the examples as 0 and 1, and any corrupted copy of them."""
        clean = as_bits(rng, examples)
        return [clean] if TRAINERS[self.method].is_generative else [clean, CORRUPTIONS[self.task](rng, clean)]

    def _layout(self, num_visible: int, model: TwoLayers | None) -> layout.Layout:
        for name in ("hidden", "visible", "mask") if self.graph is not None else ("visible_nodes",):
            if getattr(self, name) is not None:
                raise InvalidRequest(
                    f"cannot be given {'without' if self.graph is None else 'together with'} `graph`",
                    field=name,
                )
        if self.graph is not None:
            return layout.on_a_graph(self.graph, self.visible_nodes, num_visible, self.units)
        implied = layout.units_of(self.hidden, "hidden") if self.mask is None else self.mask.shape[1]
        units = next(
            units
            for units in (self.units, implied, model.shape[1] if model else None, DEFAULT_UNITS)
            if units is not None
        )
        if self.mask is not None and self.mask.shape != (num_visible, units):
            raise InvalidRequest(
                f"must have the shape {(num_visible, units)} of W, not {self.mask.shape}", field="mask"
            )
        edges = layout.layer_edges(self.hidden, units, "hidden")
        return layout.Layout(
            units, edges, layout.layer_edges(self.visible, num_visible, "visible"), self.mask
        )

    def start(self, rng: np.random.Generator, data: Examples, model: TwoLayers | None) -> CentredMachine:
        """Return the machine to start training from: `model` if there is one, or else a random one."""
        units, edges, visible_edges, mask, nodes = self._layout(data.shape[1], model)
        if not units and not self.trainer.samples_jointly:
            raise InvalidRequest(
                f"{self.trainer.title} needs hidden units; use {JOINT_METHOD}", field="method"
            )
        more: dict[str, Any] = {"visible_edges": visible_edges, "separate_decoder": self.separate_decoder}
        if not model:
            share_on = self.trainer.share_on(self.trainer.steps, units)
            start = CentredMachine.random(rng, data, units, edges, mask=mask, share_on=share_on, **more)
        elif model.shape == (data.shape[1], units):
            start = CentredMachine.around(model if mask is None else model.masked(mask), data, edges, **more)
        else:
            found = "the starting model has {} visible and {} hidden units".format(*model.shape)
            raise InvalidRequest(f"{found}, but this run has {data.shape[1]} and {units}")
        return start if nodes is None else replace(start, nodes=nodes)
