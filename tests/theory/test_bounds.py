"""The paper's formulas, typed out again with matrices and loops."""

import numpy as np
import pytest

import relu_lit as rl
from relu_lit.theory import bounds

SPECTRUM = np.array([0.6, 0.3, 0.08, 0.015, 0.005])
TEACHER, START = np.array([1.0, -1.0, 2.0, 0.5, 3.0]), np.array([0.0, 1.0, -1.0, 0.0, 0.0])
N, GAMMA, K, NOISE = 1000, 0.07, 100, 0.3
H, ERROR = np.diag(SPECTRUM), START - TEACHER


def product(share):
    result = np.eye(5)
    for t in range(N):
        result = result @ (np.eye(5) - share * GAMMA / 2 ** (t // K) * H)
    return result


def dimension(k, length):
    return k + (length * GAMMA) ** 2 * np.sum(SPECTRUM[k:] ** 2)


def mixed(k, length):
    return np.sum(ERROR[:k] ** 2) / (length * GAMMA) + SPECTRUM[k:] @ ERROR[k:] ** 2


@pytest.mark.parametrize("k", [None, 0, 4])
def test_right_hand_sides(k):
    problem = rl.Problem(rl.Gaussian(SPECTRUM), TEACHER, NOISE)
    setting, head = bounds.Setting(problem, START, N, GAMMA, k), 2 if k is None else k
    gain, left = dimension(head, K) / K, product(1 / 2) @ ERROR
    bias, variance = left @ H @ left, NOISE**2 * gain
    assert setting.bernoulli_upper() == pytest.approx((ERROR @ H @ left, 0, variance))
    assert setting.bernoulli_lower().bias == pytest.approx(ERROR @ product(1) @ H @ ERROR)
    assert setting.hypercontractive_upper() == pytest.approx(
        (bias, 3 * mixed(head, K) * gain, variance)
    )
    tail, least = SPECTRUM[2:] @ ERROR[2:] ** 2, dimension(2, K) / K  # lower bounds fix k = k*
    assert setting.hypercontractive_lower() == pytest.approx((bias, tail * least, NOISE**2 * least))
    assert setting.bernoulli_lower().variance == pytest.approx(NOISE**2 * least)
    snr = 3 * (NOISE**2 + TEACHER @ H @ TEACHER + mixed(head, K)) / 0.5
    assert setting.snr(0.5) == pytest.approx(snr)
    assert setting.misspecified_upper(0.5) == pytest.approx(
        NOISE**2 + bias + (1 + snr) * 0.5 * gain
    )


def test_the_averaging_bound_as_printed_and_as_corrected():
    setting = bounds.Setting(rl.Problem(rl.Gaussian(SPECTRUM), TEACHER, NOISE), START, N, GAMMA)

    def by_hand(k, length):
        bias = (
            np.sum(ERROR[:k] ** 2 / SPECTRUM[:k]) / (N * GAMMA) ** 2 + SPECTRUM[k:] @ ERROR[k:] ** 2
        )
        return bias + (3 * mixed(k, N) + NOISE**2) * dimension(k, length) / length

    assert setting.averaged(upper=True).total == pytest.approx(by_hand(4, N))
    assert setting.averaged(upper=True, as_printed=True).total == pytest.approx(by_hand(2, K))


def test_the_cutoff_minimises_the_effective_dimension_in_any_order():
    shuffled = SPECTRUM[[3, 0, 4, 2, 1]]
    values = [bounds.effective_dimension(shuffled, N, GAMMA, k) for k in range(6)]
    assert values == pytest.approx([dimension(k, K) for k in range(6)])
    assert bounds.cutoff(shuffled, N, GAMMA) == np.argmin(values) == 2
    assert bounds.cutoff(shuffled, N, 1e-6) == 0


def test_stepsize_limits():
    features = rl.Gaussian([2.0, 1.0])
    limits = [bounds.stepsize_limit(name, features) for name in ("4.7(1)", "4.7(2)", "5.2", "6.1")]
    assert limits == pytest.approx([1 / 36, 1 / 2, 1 / 72, 1])
    with pytest.raises(ValueError, match="statement must be one of"):
        bounds.stepsize_limit("9.9", features)
