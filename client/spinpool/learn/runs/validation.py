"""How a run is judged on the rows that it holds out."""

import math
from typing import Literal

import numpy as np

from spinpool.learn.models.examples import Examples, as_bits
from spinpool.learn.models.likelihood import is_cheap, log_likelihood
from spinpool.learn.models.machine import BoltzmannMachine, TwoLayers, visible_means
from spinpool.learn.models.pseudo_likelihood import log_pseudo_likelihood
from spinpool.learn.runs.recipe import CORRUPTIONS, Recipe
from spinpool.learn.sampling import Sampler, is_named, without_settings
from spinpool.learn.trainers.reconstruction import reconstruct_all
from spinpool.model.arrays import Floats

MOST_ROWS = 2000
_FEWEST_CORRUPTED = 500  # a small validation set is corrupted several times over
SHOWN_ROWS = 12

Measure = Literal["error per pixel", "negative log-likelihood", "negative log pseudo-likelihood"]


class Validation:
    """`rows` are held out or, if none are, a few to show. Lower is better, by any `measure`."""

    def __init__(
        self, rng: np.random.Generator, rows: Examples, recipe: Recipe, model: TwoLayers, by_error: bool
    ) -> None:
        self._rows, self._seed = as_bits(rng, rows), recipe.seed
        self._is_generative = recipe.trainer.is_generative
        self.measure: Measure = "error per pixel"
        if not by_error:
            is_exact = is_cheap(model, len(self._rows))
            self.measure = "negative log-likelihood" if is_exact else "negative log pseudo-likelihood"
        copies = math.ceil(_FEWEST_CORRUPTED / len(self._rows))
        self._clean = np.tile(self._rows, (copies, 1))
        self._corrupted = CORRUPTIONS[recipe.task](rng, self._clean)
        self.do_nothing_error = float((self._clean != self._corrupted).mean())

    def restore(self, pool: Sampler, model: TwoLayers, count: int | None = None) -> tuple[float, Floats]:
        """The one-read error on the task, and a few clean, corrupted and restored rows."""
        clean, corrupted = self._clean[:count], self._corrupted[:count]
        if self._is_generative and not (model.hidden.is_coupled or (is_named(pool) and model.shape[1])):
            rng, model = np.random.default_rng(self._seed), model.in_float32()
            hidden = model.hidden.draw(rng, pool, model.hidden_fields(corrupted))
            restored = visible_means(rng, pool, [model], hidden[None])[0]
        else:
            restored = reconstruct_all(pool, model, corrupted, seed=self._seed)
        shown = np.stack([rows[:SHOWN_ROWS] for rows in (clean, corrupted, restored)])
        return float(((restored - clean) ** 2).mean()), shown

    def by_likelihood(self, pool: Sampler, model: TwoLayers) -> float:
        assert isinstance(model, BoltzmannMachine)
        if self.measure == "negative log-likelihood":
            return -log_likelihood(without_settings(pool), model, self._rows).mean
        return -log_pseudo_likelihood(np.random.default_rng(self._seed), pool, model, self._rows)
