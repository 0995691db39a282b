"""PCD on Fashion-MNIST beside a plain numpy loop, its images, and 6 hidden units beside exact gradients."""

import gzip
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from scipy.special import expit, logit, softmax
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_limits

import spinpool
from benchmarks.common import print_table
from spinpool import learn
from spinpool.learn.black_box import adam
from spinpool.learn.models.machine import no_edges
from spinpool.study.runs import load_images

FOLDER = Path(os.environ.get("FASHION", "/usr/share/datasets/fashion-mnist"))
UNITS, STEPS, BATCH, FEW_STEPS = 256, 2000, 128, 500
ANNEALING = {"steps": 3000, "chains": 32}


def _machine(W: np.ndarray, visible_bias: np.ndarray, hidden_bias: np.ndarray) -> learn.BoltzmannMachine:
    return learn.BoltzmannMachine(
        *(a.astype(float) for a in (W, visible_bias, hidden_bias)), no_edges(), np.zeros(0)
    )


def numpy_loop(data: np.ndarray, units: int = UNITS) -> learn.BoltzmannMachine:
    """Centred PCD-1 in float32, by plain SGD at a rate that falls from 0.05 to 0."""
    rng, mean, offset = np.random.default_rng(0), data.mean(axis=0).astype("f"), np.full(units, 0.5, "f")
    W = rng.normal(0, 0.01, (len(mean), units)).astype("f")
    b, c, chains = logit(mean.clip(0.01, 0.99)), np.zeros(units, "f"), data[:BATCH] - mean

    def sigmoid(x: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-x))

    for step in range(STEPS):
        rows, rate = data[rng.integers(len(data), size=BATCH)] - mean, 0.05 * (1 - step / STEPS)
        hidden = rng.random((BATCH, units), "f") < sigmoid(chains @ W + c)
        chains = (rng.random(chains.shape, "f") < sigmoid((hidden - offset) @ W.T + b)) - mean
        up, down = sigmoid(rows @ W + c), sigmoid(chains @ W + c)
        shift = 0.01 * (up.mean(axis=0) - offset)
        b, offset = b + W @ shift + rate * (rows - chains).mean(axis=0), offset + shift
        W += rate / BATCH * (rows.T @ (up - offset) - chains.T @ (down - offset))
        c += rate * (up - down).mean(axis=0)
    return _machine(W, b - W @ offset, c - mean @ W)


def exact_gradients(data: np.ndarray, units: int) -> learn.BoltzmannMachine:
    """Adam on the likelihood's own gradient, with the hidden states listed."""
    rng, states = np.random.default_rng(0), (np.arange(2**units)[:, None] >> np.arange(units)) & 1
    model = learn.CentredMachine.random(rng, data, units, no_edges())
    moments = adam.init(len(model.theta))
    for step in range(STEPS):
        machine, rows = model.machine(), data[rng.integers(len(data), size=BATCH)]
        down = machine.visible_fields(states)
        shares = softmax(states @ machine.hidden_bias + np.log1p(np.exp(down)).sum(axis=1))
        signs = np.r_[np.full(BATCH, 1 / BATCH), -shares]
        visible = np.r_[rows, expit(down)] - model.mean
        hidden = signs[:, None] * (np.r_[expit(machine.hidden_fields(rows)), states] - 0.5)
        gradient = np.r_[(visible.T @ hidden).ravel(), signs @ visible, hidden.sum(axis=0)]
        moments, direction = adam.update(moments, gradient)
        model = model.at(model.theta + adam.falling(0.03, step, STEPS) * direction)
    return model.machine()


def _cpu_seconds(call: Callable[[], Any]) -> tuple[float, Any]:
    """Of this process and of any pool that it has started, together."""

    def so_far() -> float:
        children = psutil.Process().children(recursive=True)
        return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)

    started, value = so_far(), call()
    return so_far() - started, value


def _pcd(pool: learn.Sampler, data: np.ndarray, **recipe: Any) -> learn.BoltzmannMachine:
    return learn.train(pool, data, method="pcd", **{"units": UNITS} | recipe).model


def _images(engine: spinpool.Engine, machine: learn.BoltzmannMachine, train: np.ndarray) -> None:
    labels = np.frombuffer(gzip.decompress((FOLDER / "train-labels-idx1-ubyte.gz").read_bytes()), "u1")[8:]
    judge, rows = KNeighborsClassifier().fit(train.astype("f"), labels), []
    for seed in range(3):
        seconds, (images, _) = _cpu_seconds(partial(machine.sample, engine, num_reads=64, seed=seed))
        counts = np.bincount(judge.predict(images.astype("f")), minlength=10)
        rows.append([f"{seconds:.1f}", str(np.count_nonzero(counts)), str(counts.max())])
    print_table("64 images, classed by 5 nearest neighbours", ["CPU s", "classes", "in the largest"], rows)


def main() -> None:
    (train, test), engine = load_images("fashion", FOLDER), spinpool.Engine(threads=1)
    print_table("Fashion-MNIST, in nats a test image", ["trainer", "CPU s", "forwards", "backwards"], [])

    def report(name: str, trainer: Callable[[], learn.BoltzmannMachine]) -> learn.BoltzmannMachine:
        seconds, machine = _cpu_seconds(trainer)
        found = learn.log_likelihood(engine, machine, test, seed=0, **ANNEALING)
        print(f"| {name} | {seconds:.1f} | {found.mean:.1f} | {found.reverse:.1f} |", flush=True)
        return machine

    with threadpool_limits(1):
        _pcd(engine, train[:100], steps=2)
        report("The numpy loop", partial(numpy_loop, train))
        machine = report("PCD", partial(_pcd, engine, train, hidden="none"))
        report(f"PCD, {FEW_STEPS} steps", partial(_pcd, engine, train, hidden="none", steps=FEW_STEPS))
        chained = report("PCD with a chain", partial(_pcd, engine, train))
        report(f"PCD with a chain, {FEW_STEPS} steps", partial(_pcd, engine, train, steps=FEW_STEPS))
        with spinpool.local() as pool:
            _pcd(pool, train[:100], steps=2)
            for name, hidden, same in (("PCD", "none", machine), ("PCD with a chain", "chain", chained)):
                seconds, pooled = _cpu_seconds(partial(_pcd, pool, train, hidden=hidden))
                assert np.array_equal(pooled.W, same.W)
                print(f"| {name}, through a pool | {seconds:.1f} | the same | the same |", flush=True)
        report("6 units, exact gradients", partial(exact_gradients, train, 6))
        report("6 units, PCD", partial(_pcd, engine, train, units=6, hidden="none"))
        _images(engine, machine, train)
