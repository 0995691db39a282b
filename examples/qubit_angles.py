"""Infers the rotation angles of a three-qubit circuit from its measurement counts, by BBVI.

    |0> -- RY(a) --o--------
                   |
    |0> -- RY(b) --X--o-----
                      |
    |0> -- RY(c) -----X-----

BBVI only ever asks for the circuit's outcome probabilities, so a simulator with no gradients will do.
"""

import numpy as np

from spinpool.learn import bbvi

TRUE_ANGLES = np.array([0.7, 1.9, 2.4])
SHOTS = 2000


def outcome_probabilities(angles: np.ndarray) -> np.ndarray:
    """Of the eight bit strings, for each row of `angles[S, 3]`."""
    qubits = np.stack([np.cos(angles / 2), np.sin(angles / 2)], axis=-1)
    state = np.einsum("si,sj,sk->sijk", *qubits.transpose(1, 0, 2))
    state[:, 1] = state[:, 1, ::-1].copy()  # the first CNOT
    state[:, :, 1] = state[:, :, 1, ::-1].copy()  # the second
    return state.reshape(-1, 8) ** 2


def main() -> None:
    counts = np.random.default_rng(0).multinomial(SHOTS, outcome_probabilities(TRUE_ANGLES[None])[0])
    posterior = bbvi.fit(
        lambda angles: np.log(outcome_probabilities(angles)) @ counts, [(0, np.pi)] * 3, seed=0
    )
    print("angle   true  estimate  95% interval")
    for row in zip("abc", TRUE_ANGLES, posterior.mean, *posterior.interval(0.95), strict=True):
        print("{}      {:.3f}     {:.3f}  {:.3f} to {:.3f}".format(*row))


if __name__ == "__main__":
    main()
