"""A reader's plain sum may be reordered. Whatever depends on the order of additions may not."""

import math

import numpy as np
import pytest

import relu_lit as rl

pytestmark = pytest.mark.slow

D = 203  # long enough for vector code, and no multiple of its width
LARGE = 2.0**52  # a float this large has no fraction


@rl.Update
def additions(w, state, x, y, stepsize, t):
    plain = 0.0
    for i in range(len(x)):
        plain += x[i]

    compensated = lost = 0.0
    for i in range(len(x)):
        term = x[i] - lost
        before = compensated
        compensated += term
        lost = (compensated - before) - term

    running = 0.0
    for i in range(len(x)):
        running += x[i]
        w[i] = running

    rounded = y
    rounded += LARGE
    rounded += -LARGE
    w[0] = plain
    w[1] = compensated
    w[2] = rounded


def test_only_a_plain_sum_is_reordered():
    """Added in order to the first term, each of the others is lost."""
    x = np.r_[1.0, np.full(D - 1, 1e-16)]
    plain, compensated, rounded, *running = rl.train([x], [2.7], np.zeros(D), 0.1, additions)
    assert 1 < plain == pytest.approx(math.fsum(x), rel=1e-13)
    assert compensated == math.fsum(x) > 1
    assert rounded == 3
    assert running == [1.0] * (D - 3)


def counting_in_a_variable(w, state, x, y, stepsize, t):
    counter = 0.0
    for i in range(len(w)):
        w[i] = np.floor(counter)
        counter += y


def counting_in_the_state(w, state, x, y, stepsize, t):
    for i in range(len(w)):
        w[i] = np.floor(state[0, 0])
        state[0, 0] += y


@pytest.mark.parametrize("function", [counting_in_a_variable, counting_in_the_state])
def test_a_counter_that_its_loop_reads_is_not_turned_into_a_product(function):
    """Ten tenths add up to just under 1."""
    w = rl.train([np.zeros(D)], [0.1], np.zeros(D), 0.1, rl.Update(function, slots=1))
    assert w[10] == 0
    assert w[1:].tolist() == np.floor(np.cumsum(np.full(D - 1, 0.1))).tolist()


def test_a_rule_adds_in_the_order_of_its_python():
    @rl.Rule
    def series(prediction, label):
        total = label
        for _ in range(D):
            total += 1e-16 * label
        return total

    assert rl.train([[1.0]], [1.0], [0.0], 1.0, series).item() == 1


def test_a_step_in_loops_is_glmtron_and_the_same_however_it_is_computed():
    @rl.Update
    def looped(w, state, x, y, stepsize, t):
        prediction = 0
        for i in range(len(w)):
            prediction += x[i] * w[i]
        for i in range(len(w)):
            w[i] += stepsize * (y - max(prediction, 0.0)) * x[i]

    problem = rl.Problem(rl.Gaussian(rl.power_law(D, 1.0)), np.ones(D), 0.1)
    given = problem, rl.RandomStart(0.1)
    many = rl.simulate(*given, [37, 300], [0.3, 0.1], [looped, "glmtron"], runs=3)
    assert many[0].values == pytest.approx(many[1].values, rel=1e-11)
    alone = rl.simulate(*given, 300, 0.1, looped, runs=1, workers=1)
    assert alone.item() == many.sel(algorithm="looped", n=300, stepsize=0.1)[0].item()
