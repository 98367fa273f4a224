"""The data behind the explorable figures. tests/browser checks what their scripts make of it."""

import numpy as np
import pytest

import relu_lit as rl
from relu_lit.report import explorables


def test_the_landscape_csv_can_be_replayed_by_a_plain_loop():
    table = explorables.landscape().still.numbers
    for name in ("GLM-tron", "SGD"):
        w = np.array([-1.0, 1.0])
        path = [w]
        for x1, x2, y, share in table[["x1", "x2", "y", "stepsize / γ0"]].to_numpy()[1:]:
            z = x1 * w[0] + x2 * w[1]
            if name == "GLM-tron" or z > 0:
                w = w - 0.3 * share * (max(z, 0) - y) * np.array([x1, x2])
            path.append(w)
        np.testing.assert_allclose(table[[f"{name} w1", f"{name} w2"]], path, atol=1e-12)
    assert table["SGD excess risk"].iloc[-1] == pytest.approx(0.5)
    assert table["GLM-tron excess risk"].iloc[-1] < 1e-6


def test_the_bracket_csv_gives_the_certificate_at_any_noise():
    table = explorables.bracket().still.numbers
    assert np.isfinite(table).all(axis=None)
    for row in table.sample(10, random_state=0).itertuples():
        features = rl.Gaussian(rl.power_law(1024, row.exponent))
        problem = rl.Problem(features, 1 / np.arange(1, 1025), noise_std=0.3)
        band = rl.certify(problem, np.zeros(1024), [row.n], [row.stepsize])
        lower = row.lower_bias + 0.09 * row.lower_variance_over_sigma2
        upper = row.upper_bias + 0.09 * row.upper_variance_over_sigma2
        assert [lower, upper] == pytest.approx([band.lower.item(), band.upper.item()], rel=1e-5)
