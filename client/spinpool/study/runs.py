"""Trains and tests each cell. A finished cell leaves a file, so a stopped study goes on where it was."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spinpool import learn
from spinpool.demo import digits
from spinpool.files.atomic import replacing
from spinpool.files.datasets import read_data
from spinpool.learn.chains import BriefSampler
from spinpool.learn.models.examples import Bits
from spinpool.learn.models.layer import sigmoid
from spinpool.learn.models.machine import TwoLayers
from spinpool.learn.runs.recipe import CORRUPTIONS
from spinpool.learn.runs.run import require_not_cut_short
from spinpool.model.errors import InvalidRequest
from spinpool.study.design import FOR_LIKELIHOOD, PRETRAINER, STANDARD, Cell

_QUICK_SHARE = 0.1  # of each method's steps
_EFFECT_ROWS, _EFFECT_READS = 200, 256
SIZES = ("couplings", "fields", "bits changed")
_TEST_ROWS, _QUICK_TEST_ROWS = 3000, 800

Scores = dict[str, float]


def load_images(name: str, folder: Path) -> tuple[Bits, Bits]:
    """The training and the test images."""
    if name == "digits":
        train, test = digits.load()
        return train.astype(np.int8), test.astype(np.int8)
    paths = [next(folder.glob(f"{part}-images?idx3-ubyte*"), None) for part in ("train", "t10k")]
    if not (paths[0] and paths[1]):
        raise InvalidRequest(
            f"{folder} lacks train-images-idx3-ubyte.gz or t10k-images-idx3-ubyte.gz. Install Debian's "
            "dataset-fashion-mnist, give their folder with --fashion-dir, or give --data digits"
        )
    return read_data(paths[0], threshold=128), read_data(paths[1], threshold=128)


def _device(cell: Cell) -> dict[str, Any]:
    return {} if cell.device == "ideal" else {"sampler": "emulator", "options": {"warp": "harsh"}}


def _coupling_sizes(pool: learn.Sampler, model: TwoLayers, rows: Bits, seed: int) -> Scores:
    """How large the couplings are beside the fields, and the share of the hidden bits that they change.

    Without them, each unit keeps their mean pull, which a bias could give as well.
    """
    layer, fields = model.hidden, model.hidden_fields(rows)
    reads = model.sample_hidden(BriefSampler(pool), rows, num_reads=_EFFECT_READS, seed=seed)
    coupled = layer.conditional_means(fields, reads).mean(axis=1)
    fields = fields + layer.neighbours() @ coupled.mean(axis=0)
    sizes = (
        np.sqrt(np.mean(layer.couplings**2)),
        np.sqrt(np.mean(fields**2)),
        np.abs(coupled - sigmoid(fields)).mean(),
    )
    return dict(zip(SIZES, map(float, sizes), strict=True))


@dataclass(frozen=True)
class Study:
    pool: learn.Sampler
    folder: Path
    images: dict[str, tuple[Bits, Bits]]
    quick: bool

    def _path(self, cell: Cell, kind: str) -> Path:
        return self.folder / f"{cell.name}.{kind}"

    def scores(self, cell: Cell, on_step: Callable[..., None]) -> Scores:
        if not (path := self._path(cell, "json")).exists():
            found = self._test(cell, self._train(cell, on_step))
            with replacing(path) as file:
                file.write(json.dumps(found).encode())
            self._path(cell, "checkpoint.npz").unlink(missing_ok=True)
        return json.loads(path.read_bytes())

    def _train(self, cell: Cell, on_step: Callable[..., None]) -> learn.Run:
        train = self.images[cell.data][0]
        run = learn.train(
            self.pool,
            train,
            start=learn.load_model(self._path(cell.start, "npz")) if cell.start else None,
            checkpoint=self._path(cell, "checkpoint.npz"),
            on_step=on_step,
            **_device(cell) | cell.machine(train.shape[1]),
            method=cell.method,
            task=cell.task,
            steps=round(learn.TRAINERS[cell.method].steps * (_QUICK_SHARE if self.quick else 1)),
            validation=0.0,
            checks=1,
            seed=cell.seed,
        )
        require_not_cut_short(run)
        if cell.method == PRETRAINER:
            run.model.save(self._path(cell, "npz"))
        return run

    def _test(self, cell: Cell, run: learn.Run) -> Scores:
        test, rows = self.images[cell.data][1], _QUICK_TEST_ROWS if self.quick else _TEST_ROWS
        clean = np.tile(test[:rows], (math.ceil(rows / len(test)), 1))
        device, scores = learn.with_settings(self.pool, **_device(cell)), {}
        for task in cell.tested_on:
            corrupted = CORRUPTIONS[task](np.random.default_rng(0), clean)
            scores[task] = learn.reconstruction_error(device, run.model, clean, corrupted, seed=cell.seed)
            scores[f"untouched {task}"] = float((corrupted != clean).mean())
        if cell.method in FOR_LIKELIHOOD:
            assert isinstance(run.model, learn.BoltzmannMachine)
            likelihood = learn.log_likelihood(self.pool, run.model, test[:rows], seed=cell.seed)
            scores |= {"log-likelihood": likelihood.mean, "log-likelihood error": likelihood.error}
        if run.model.hidden.is_coupled and cell.shape != STANDARD:
            scores |= _coupling_sizes(self.pool, run.model, test[:_EFFECT_ROWS], cell.seed)
        return scores
