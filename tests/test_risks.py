"""A reader's function is evaluated only where it can matter to the risk."""

import math

import numpy as np
import pytest

import relu_lit as rl

FEATURES = rl.Gaussian([0.8, 0.2])
SOFTPLUS = rl.activations.softplus
# This overflows above z = 709.
NAIVE = rl.Activation(lambda z: math.log(1 + math.exp(z)), lambda z: 1 / (1 + math.exp(-z)))


def both(features, teacher, **options):
    return (rl.Problem(features, teacher, 0.1, activation=f, **options) for f in (NAIVE, SOFTPLUS))


@pytest.mark.parametrize(
    ("features", "size"), [(FEATURES, 10), (FEATURES, 55), (rl.Bernoulli([0.8, 0.2]), 650)]
)
def test_a_formula_that_overflows_far_out_has_the_risks_of_its_stable_form(features, size):
    naive, stable = both(features, [size, -size])
    weights = size * np.array([[0, 0], [1, -1], [0.9, -1.05], [0.5, 2], [-1, 1]]).clip(-1.05, 1.05)
    assert naive.risk(weights) == pytest.approx(stable.risk(weights), rel=1e-6)


def test_a_student_whose_activation_overflows_scores_inf():
    naive, _ = both(FEATURES, [10, -10])
    assert naive.excess_risk([[1e3, 0], [1e200, 0], [np.nan, 0]]).tolist() == [np.inf] * 3


@pytest.mark.hard
def test_it_is_simulated_and_predicted_as_its_stable_form():
    naive, stable = both(FEATURES, [10, -10])
    simulated = [rl.simulate(each, 0, 100, 0.3, "glmtron", runs=3) for each in (naive, stable)]
    assert simulated[0].values == pytest.approx(simulated[1].values, rel=1e-5)
    found, expected = (rl.predict(each, 0, 100, 0.3, "glmtron") for each in (naive, stable))
    assert abs(found - expected) <= found.error + expected.error  # each is an estimate


@pytest.mark.parametrize(
    ("features", "activation", "lowest", "highest"),
    [
        (rl.Gaussian([1.0]), rl.activations.relu, -24, 24),
        (rl.Gaussian([0.5, 0.5]), SOFTPLUS, -24, 24),
        (rl.Bernoulli([0.5, 0.5]), SOFTPLUS, -2, 2),
        (rl.Sampled(lambda n, rng: rng.random((n, 1)), 1, held_out=100), SOFTPLUS, 0, 2),
    ],
)
def test_labels_see_only_inputs_that_the_law_can_give(features, activation, lowest, highest):
    def labels(z):
        assert lowest <= z.min() and z.max() <= highest
        return np.tanh(z)

    problem = rl.Problem(features, np.full(features.d, 2.0), labels=labels, activation=activation)
    assert np.isfinite(problem.risk([3.0, -3.0][: features.d]))
