"""Samples a magnet, solves a QUBO and trains an RBM, and draws the README's picture of the three."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

import spinpool
from spinpool import learn


def critical_magnet(engine: spinpool.Engine, side: int) -> np.ndarray:
    edges = spinpool.graphs.torus(side)
    result = engine.sample(np.zeros(side**2), edges, -np.ones(len(edges)), beta=0.4407, num_reads=16, seed=0)
    return min(result.samples, key=lambda spins: abs(spins.mean())).reshape(side, side)


def shortest_route(engine: spinpool.Engine, count: int) -> np.ndarray:
    """Variable `count * step + city` is 1 if that city is visited at that step."""
    cities = np.random.default_rng(3).uniform(size=(count, 2))
    distance = np.linalg.norm(cities[:, None] - cities, axis=-1)
    same, every = np.eye(count), np.ones((count, count))
    Q = np.kron(np.roll(same, 1, axis=1), distance) + np.kron(same, every) + np.kron(every, same)
    best = spinpool.solve(engine, np.full(count**2, -4.0), J=Q, vartype="BINARY", seed=0)
    assert best.is_feasible
    route = best.sample.reshape(count, count).argmax(axis=1)
    return cities[[*route, route[0]]]


def new_digits(engine: spinpool.Engine, side: int) -> np.ndarray:
    rbm = learn.train(
        engine, load_digits().data >= 8, method="pcd", hidden="none", units=48, steps=4000
    ).model
    images = rbm.visible_chances(*rbm.sample(engine, num_reads=side**2, seed=0)).reshape(side, side, 8, 8)
    return np.block([[np.pad(image, 1) for image in row] for row in images])


def main() -> None:
    figure, panels = plt.subplots(1, 3, figsize=(9, 3.4), layout="constrained")
    with spinpool.Engine() as engine:
        panels[0].imshow(critical_magnet(engine, 128), cmap="Blues", vmin=-1.3, vmax=1.3)
        panels[1].plot(*shortest_route(engine, 25).T, marker="o", color="#0b5fa5")
        panels[2].imshow(new_digits(engine, 5), cmap="Blues")
    titles = "Sample: a critical magnet", "Solve: a route, as a QUBO", "Train: digits drawn by an RBM"
    for panel, title in zip(panels, titles, strict=True):
        panel.set(title=title, xticks=[], yticks=[], box_aspect=1)
    figure.savefig("three-uses.png")


if __name__ == "__main__":
    main()
