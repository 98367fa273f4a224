"""Risks scale as the mathematics says, however large or small the teacher."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import relu_lit as rl
from relu_lit.labels import corrupted, saturated, shifted, two_sided
from relu_lit.theory import misspecified

SPECTRUM, TEACHER = np.array([0.8, 0.2]), np.array([1.0, -2.0])
MODELS = [
    lambda c: rl.labels.RELU,
    lambda c: two_sided(0.5),
    lambda c: shifted(0.5 * c),
    lambda c: saturated(0.7 * c),
    lambda c: corrupted(3 * c, c),
    lambda c: lambda z: c * np.tanh(z / c),
]
scales = st.integers(-60, 60).map(lambda power: 10.0**power)


@pytest.mark.parametrize("teacher", [1e8, 1e9, 1e15, 1e60])
def test_saturated_labels_under_a_huge_teacher_are_a_step(teacher):
    problem = rl.Problem(rl.Gaussian([1.0]), [teacher], labels=saturated(1.0))
    assert problem.risk([0.0]) == pytest.approx(0.5)
    assert problem.optimal_risk == pytest.approx(0.5 - 1 / np.pi)


@pytest.mark.parametrize("spectrum", [[1.0], SPECTRUM])
@pytest.mark.parametrize("size", [1e-60, 1e-9, 1.0, 1e4, 1e9, 1e12, 1e16, 1e60])
def test_an_offset_costs_the_same_under_any_teacher(spectrum, size):
    problem = rl.Problem(
        rl.Gaussian(spectrum), size * TEACHER[: len(spectrum)], labels=shifted(0.5)
    )
    assert problem.optimal_risk == pytest.approx((1 - 1 / np.pi) / 4)
    assert problem.risk(problem.w_star) == pytest.approx(0.25)


@pytest.mark.parametrize("size", [1.0, 1e12, 1e16, 1e60])
def test_and_so_it_does_on_bernoulli_features(size):
    problem = rl.Problem(rl.Bernoulli(SPECTRUM), size * TEACHER, labels=shifted(0.3))
    assert problem.optimal_risk == pytest.approx(0.045)
    assert problem.risk(problem.w_star) == pytest.approx(0.09)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.sampled_from([rl.Gaussian, rl.Bernoulli]), st.sampled_from(MODELS), scales)
def test_labels_in_other_units(law, model, c):
    unit, scaled = (rl.Problem(law(SPECTRUM), k * TEACHER, k / 3, labels=model(k)) for k in (1, c))
    w = np.array([[0.3, 0.4], [-2.0, 1.0], [1.1, -1.9], [0.0, 0.0]])
    assert scaled.risk(c * w) / c**2 == pytest.approx(unit.risk(w), rel=1e-9)
    assert scaled.excess_risk(c * w) / c**2 == pytest.approx(unit.excess_risk(w), rel=1e-8)
    assert misspecified.limit(scaled) / c == pytest.approx(misspecified.limit(unit))


@cache
def risks_in_units(a, c):
    problem = rl.Problem(rl.Gaussian(a**2 * SPECTRUM), c / a * TEACHER, 0.3 * c)
    arguments = problem, c / a * np.array([0.5, -0.5]), 300, 0.2 / a**2
    results = rl.simulate(*arguments, runs=2), rl.predict(*arguments), rl.certify(*arguments).upper
    return np.concatenate([np.ravel(result) for result in results]) / c**2


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.sampled_from([1e-30, 1e-9, 1e9, 1e30]), st.sampled_from([1e-30, 1e-9, 1, 1e9, 1e30]))
def test_every_route_to_the_risk_in_other_units_of_x_and_y(x_unit, y_unit):
    assert risks_in_units(x_unit, y_unit) == pytest.approx(risks_in_units(1, 1), rel=1e-6)
