import numpy as np
import pytest
from scipy import linalg, stats

import relu_lit as rl
from relu_lit.theory import misspecified

SPECTRUM, TEACHER = np.array([0.5, 0.3, 0.2]), np.array([1.0, -1.0, 1.0])
PDF, CDF = stats.norm.pdf, stats.norm.cdf
KEPT = 2 * CDF(1) - 1
SATURATED = KEPT * (1 - KEPT) / 2 - PDF(1) + CDF(-1)


@pytest.mark.parametrize(
    ("labels", "best", "optimal", "limit", "noise"),
    [
        (rl.labels.two_sided(0.5), 1, 0.125, 0.5, 0.375),
        (rl.labels.two_sided(-0.5), 1, 0.125, 1.5, 0.375),
        (
            rl.labels.shifted(0.5),
            1 + (2 * np.pi) ** -0.5,
            (1 - 1 / np.pi) / 4,
            1,
            (1 - 1 / np.pi) / 4,
        ),
        (rl.labels.saturated(1), KEPT, SATURATED, KEPT, 0.088062),
        (rl.labels.corrupted(3, 2), 1, 9 * CDF(-2), 1 - 6 * PDF(2), 9 * (CDF(-2) + 2 * PDF(2))),
    ],
)
def test_closed_forms(labels, best, optimal, limit, noise):
    problem = rl.Problem(rl.Gaussian(SPECTRUM), TEACHER, labels=labels)
    assert problem.optimum == pytest.approx(best * TEACHER)
    assert problem.optimal_risk == pytest.approx(optimal)
    assert misspecified.limit(problem) == pytest.approx(limit * TEACHER)
    assert misspecified.noise_level(problem) == pytest.approx(noise, abs=1e-6)


@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
def test_moments_match_a_large_sample(law):
    problem = rl.Problem(law(SPECTRUM), 2 * TEACHER, 0.3, labels=rl.labels.saturated(1.5))
    X, y = problem.sample(10**6, np.random.default_rng(0))
    assert misspecified.limit(problem) == pytest.approx(2 * np.linalg.lstsq(X, y)[0], abs=0.015)
    residual = y - np.maximum(X @ problem.optimum, 0)
    assert misspecified.drift(problem) == pytest.approx(residual @ X / len(y), abs=0.002)

    elsewhere = np.array([0.2, 1.0, -0.5])
    weighted = X * (y - np.maximum(X @ elsewhere, 0))[:, None]
    largest = linalg.eigh(weighted.T @ weighted / len(y), np.diag(SPECTRUM), eigvals_only=True)[-1]
    assert misspecified.noise_level(problem, elsewhere) == pytest.approx(largest, rel=0.015)
