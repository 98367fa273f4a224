"""SGD's formulas against every sample path of a tiny problem."""

import itertools

import numpy as np
import pytest
from scipy import integrate, stats

import relu_lit as rl
from relu_lit.theory import counterexamples, sgd

SPECTRUM, TEACHER = np.array([0.7, 0.3]), np.array([1.0, -2.0])
PROBLEM = rl.Problem(rl.Bernoulli(SPECTRUM), TEACHER)
POINTS = [(sign * np.eye(2)[i], SPECTRUM[i] / 2) for i in range(2) for sign in (1, -1)]


def every_path(w0, steps):
    for draws in itertools.product(POINTS, repeat=len(steps)):
        path = [np.array(w0)]
        for (x, _), step in zip(draws, steps, strict=True):
            w = path[-1]
            path.append(w - step * (x @ w > 0) * (x @ w - max(x @ TEACHER, 0)) * x)
        yield np.array(path), np.prod([chance for _, chance in draws])


@pytest.mark.parametrize("w0", [[0.5, -0.5], [-3.0, 0.2], [0.0, -5.0]])
def test_noiseless_risk(w0):
    paths = every_path(w0, 0.8 * rl.StepDecay()(5))
    expected = sum(chance * PROBLEM.excess_risk(path[-1]) for path, chance in paths)
    assert sgd.noiseless_risk(PROBLEM, w0, 5, 0.8) == pytest.approx(expected)


def test_a_random_start_averages_the_fixed_ones():
    def weighted(w):
        return sgd.noiseless_risk(PROBLEM, [w, w], 30, 0.3) * stats.norm.pdf(w, 0, 0.7)

    expected = integrate.quad(weighted, -8, 8, points=[0])[0]
    assert sgd.noiseless_risk(PROBLEM, rl.RandomStart(0.7), 30, 0.3) == pytest.approx(expected)


def test_psi_is_the_papers_sum():
    steps = np.array([0.8, 0.4, 0.4, 0.2])
    path = np.random.default_rng(0).normal(size=(5, 2))
    expected = 0.0
    for t, step in enumerate(steps):
        w, F = path[t], np.zeros((2, 2))
        for x, chance in POINTS:
            F += (
                chance
                * (x @ w > 0 > x @ TEACHER)
                * (x @ TEACHER)
                * (x @ (TEACHER - w))
                * np.outer(x, x)
            )
        later = np.prod(1 - np.outer(steps[t + 1 :], SPECTRUM), axis=0)
        expected += step * (1 - step) * np.trace(np.diag(later * SPECTRUM) @ F)
    assert expected > 0
    assert sgd.psi(PROBLEM, path[None], steps) == pytest.approx([expected])


def test_the_tie_really_traps_sgd():
    setting, bound = counterexamples.sgd_escapes(8, "tie")
    X, y = (np.array(list(itertools.product([-1.0, 1.0], repeat=8))) for _ in range(2))
    w = np.ones((256, 256))
    for t, step in enumerate(setting.stepsize * rl.StepDecay()(8)):
        x = X[:, t, None]
        w = w - step * (x * w > 0) * (x * w - y[:, t]) * x
    assert 0 < setting.problem.excess_risk(w[..., None]).mean() <= bound
