"""The Fisher information of one observation, which is the covariance of the features under the model."""

import numpy as np
from scipy.linalg import cholesky
from scipy.linalg.lapack import dtrtri
from scipy.sparse.linalg import LinearOperator, cg

from spinpool.learn.inverse_ising.features import PRIOR_PRECISION, Features
from spinpool.model.arrays import Floats, Spins

MOST_FEATURES = 5100  # in a matrix; all pairs of 100 spins make 5,050
_LONGEST_STEP, _LARGEST_CHANGE = 2.0, 0.5  # in the spread of the energy that it adds; of one parameter
ROWS_A_FEATURE, _FEWEST_ROWS = 5, 6000
_RARE_EVENTS = 100  # reads that should show an edge's less common pair of values
_MOST_PRODUCTS = 5e11
_STEP_TOLERANCE, _MOST_ITERATIONS = 0.1, 100


def trusted_share(step: Floats, gradient: Floats) -> float:
    """How much of a Newton step stays where the log-likelihood is about quadratic."""
    length = np.sqrt(abs(step @ gradient))
    return 1 / float(np.max([1, length / _LONGEST_STEP, np.abs(step).max() / _LARGEST_CHANGE]))


class Fisher:
    """From `reads` of a model with these `means`. The prior is shared out over `count` observations."""

    def __init__(self, features: Features, means: Floats, reads: Spins, count: int) -> None:
        self._features, self._count = features, count
        self._variances = features.variances(means)
        chances = (1 - np.abs(features.centre)) / 2
        rare = np.quantile(np.r_[chances, chances[features.edges].prod(axis=1)], 0.1)
        wanted = max(ROWS_A_FEATURE * len(features), _FEWEST_ROWS, _RARE_EVENTS / rare)
        self._reads = reads[: int(wanted)]
        self._means = features.means(self._reads)
        # What is too rare to show in the reads still has its variance.
        missing = np.maximum(self._variances - features.variances(self._means), 0)
        is_underseen = missing > self._variances / 2
        self._ridge = missing * is_underseen + PRIOR_PRECISION / count

    def times(self, vector: Floats) -> Floats:
        features, total = self._features, np.zeros(len(vector))
        for x, energies in features.energies(vector, self._reads):
            energies -= np.float32(self._means @ vector)
            total += features.sums(x, x * energies[:, None])
        # With few reads for so many features, the smallest eigenvalues would be far too small.
        shrinkage = (len(vector) / (len(vector) + len(self._reads))) ** 2
        return (1 - shrinkage) * total / len(self._reads) + (
            shrinkage * self._variances + self._ridge
        ) * vector

    def solve(self, gradient: Floats) -> Floats:
        """Roughly, by conjugate gradients: enough for a Newton step, and with no matrix over the features."""
        scale = (self._variances + self._ridge) ** -0.5
        scaled = LinearOperator((len(scale),) * 2, lambda z: scale * self.times(scale * z), dtype=float)
        return scale * cg(scaled, scale * gradient, rtol=_STEP_TOLERANCE, maxiter=_MOST_ITERATIONS)[0]

    def matrix(self) -> Floats:
        """Scaled so that its inverse, which is what gets used, has no bias from the number of reads."""
        size = len(self._features)
        reads = self._reads[: max(int(_MOST_PRODUCTS / size**2), 2 * size)]
        means, total = self._features.means(reads).astype(np.float32), np.zeros((size, size))
        for x in self._features.centred(reads):
            columns = self._features.of(x)
            columns -= means[:, None]
            total += columns @ columns.T
        total /= max(len(reads) - size - 2, len(reads) / 2)
        total[np.diag_indices(size)] += self._ridge + 1e-6 * self._variances  # the last is float32's rounding
        return total

    def standard_errors(self) -> Floats:
        """Of `[h, J]`."""
        root = dtrtri(cholesky(self.matrix(), overwrite_a=True, check_finite=False), overwrite_c=True)[0]
        return np.linalg.norm(self._features.uncentring() @ root, axis=1) / np.sqrt(self._count)
