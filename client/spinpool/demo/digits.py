"""scikit-learn's 8 x 8 handwritten digits (from the UCI repository, by Alpaydin and Kaynak), and its RBM."""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.neural_network import BernoulliRBM

from spinpool.learn.models.layer import sigmoid
from spinpool.model.arrays import Floats

_TRAINING_IMAGES = 1500


def load() -> tuple[Floats, Floats]:
    """1,500 training and 297 test images. A pixel of 8 or more, out of 16, is 1."""
    images = (load_digits().data >= 8).astype(np.float64)
    return images[:_TRAINING_IMAGES], images[_TRAINING_IMAGES:]


def rbm_error(
    train: Floats, clean: Floats, corrupted: Floats, hidden_units: int, seed: int, task: str = "denoise"
) -> float:
    """BernoulliRBM's one-read reconstruction error, at the best settings known for the task."""
    rate, epochs = {"denoise": (0.05, 150), "blackout": (0.02, 50)}[task]
    rbm = BernoulliRBM(hidden_units, learning_rate=rate, batch_size=10, n_iter=epochs, random_state=seed)
    chances = rbm.fit(train).transform(corrupted)
    hidden = np.random.default_rng(seed).random(chances.shape) < chances
    return float(((sigmoid(hidden @ rbm.components_ + rbm.intercept_visible_) - clean) ** 2).mean())
