"""Coordinates in which every direction of a ridge-penalised problem is equally easy."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.sparsefuncs import mean_variance_axis

from relu_lit._checks import Floats
from relu_lit.estimator._descent import Matrix

_PENALTIES = np.logspace(3, -8, 45)  # for each row of the table; a tie goes to the largest
_RESOLVED = 1e-13  # an eigenvalue below this share of the largest is round-off
_CONSTANT = 1e-14  # and so is a spread below this share of a column's size
_SCARCE = 20  # rows for each column; with more, the penalty hardly matters
_CLEARLY = 0.75  # a smaller gain is often chance on a small table


def inverse_spread(spread: Floats, centre: Floats) -> Floats:
    """1 / spread, and 0 for a constant column, which then takes no part."""
    varies = spread > _CONSTANT * np.abs(centre)
    return np.divide(1.0, spread, out=np.zeros_like(spread), where=varies)


class Components:
    """The principal components of the columns, as many as the rank.

    The columns are standardised, or else share one factor that makes their mean variance 1.

    ``scores`` has orthogonal columns, whose squared lengths are ``energies``. Sparse input is
    centred by algebra, so it stays sparse.
    """

    def __init__(self, X: Matrix, centred: bool, standardised: bool = True) -> None:
        n, d = X.shape
        self.centred = centred
        if sparse.issparse(X):
            mean, variance = mean_variance_axis(X, axis=0)
        else:
            mean = X[0] + (X - X[0]).mean(axis=0)  # exact for a constant column
            variance = np.mean((X - mean) ** 2, axis=0)
        self.centre = mean * centred
        spread = np.sqrt(variance if centred else variance + mean**2)
        self.scaling = inverse_spread(spread, self.centre)
        if not standardised and self.scaling.any():
            self.scaling = (self.scaling > 0) / np.sqrt(np.mean(spread[self.scaling > 0] ** 2))
        if sparse.issparse(X):
            A, shift = X @ sparse.diags_array(self.scaling), self.centre * self.scaling
        else:
            A, shift = (X - self.centre) * self.scaling, np.zeros(d)
        self._scaled, self._shift = A, shift

        if d <= n:
            gram = safe_sparse_dot(A.T, A, dense_output=True) - n * np.outer(shift, shift)
        else:
            overlap = A @ shift
            gram = safe_sparse_dot(A, A.T, dense_output=True) + shift @ shift
            gram -= overlap + overlap[:, None]
        energies, vectors = np.linalg.eigh(gram)
        kept = energies > _RESOLVED * energies[-1]
        self.energies, vectors = energies[kept], vectors[:, kept]
        # The solver's choice of signs must not steer a random start.
        self._vectors = vectors * np.where(
            np.sqrt(np.arange(1, len(gram) + 1)) @ vectors < 0, -1, 1
        )
        if d <= n:
            self.scores = A @ self._vectors - shift @ self._vectors
        else:
            self.scores = self._vectors * np.sqrt(self.energies)

    def coefficients(self, weights: Floats) -> Floats:
        """The c for which (X − centre) c = scores · weights."""
        n, d = self._scaled.shape
        if d <= n:
            return self.scaling * (self._vectors @ weights)
        dual = self._vectors @ (weights / np.sqrt(self.energies))
        return self.scaling * (self._scaled.T @ dual - self._shift * dual.sum())

    def best_penalty(self, y: Floats) -> tuple[float, float]:
        """The ridge penalty with the least leave-one-out error, and that error, in closed form."""
        n = len(y)
        penalties = n * _PENALTIES
        # The part of a constant that no column explains is fitted freely. It cannot change the
        # weights, and a rare 0/1 column would stand in for it whenever its own row is left out.
        free = np.ones(n)
        if not self.centred:
            free -= self.scores @ (self.scores.sum(axis=0) / self.energies)
        length = np.linalg.norm(free)
        free = free / length if length > 1e-3 * np.sqrt(n) else np.zeros(n)
        y = y - free * (free @ y)
        inverse = 1 / (self.energies[:, None] + penalties)
        fitted = (self.scores.T @ y)[:, None] * inverse
        errors = np.zeros(len(penalties))
        for start in range(0, n, 4096):
            scores, labels = self.scores[start : start + 4096], y[start : start + 4096, None]
            slack = 1 - free[start : start + 4096, None] ** 2 - scores**2 @ inverse
            errors += np.sum(((labels - scores @ fitted) / np.maximum(slack, 1e-14)) ** 2, axis=0)
        return float(penalties[errors.argmin()]), float(errors.min())


def tuned_components(X: Matrix, y: Floats, centred: bool) -> tuple[Components, float]:
    """Components and their penalty. The columns keep their sizes if that is clearly better.

    When rows are scarce, sizes can be what makes learning possible: standardising flattens the
    decaying spectrum on which the paper's bounds rest.
    """
    standard = Components(X, centred)
    penalty, error = standard.best_penalty(y)
    if X.shape[0] < _SCARCE * X.shape[1]:
        sized = Components(X, centred, standardised=False)
        sized_penalty, sized_error = sized.best_penalty(y)
        if sized_error < _CLEARLY * error:
            return sized, sized_penalty
    return standard, penalty
