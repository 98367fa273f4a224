import numpy as np
import pytest
from scipy import stats

from relu_lit.theory import your_data


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def centred(X):
    return X - X.mean(axis=0)


def test_the_spectrum_rebuilds_the_covariance_without_its_null_space(rng):
    X = centred(rng.standard_normal((50, 3)) @ rng.standard_normal((3, 5)))
    found = your_data.Spectrum.of(X)
    assert len(found.eigenvalues) == 3
    assert (found.axes * found.eigenvalues) @ found.axes.T == pytest.approx(np.cov(X.T, ddof=0))
    assert found.white.T @ found.white / 50 == pytest.approx(np.eye(3))


def test_an_exponential_has_its_known_share(rng):
    found = your_data.symmetry(centred(rng.exponential(size=(20_000, 1))), rng)
    assert found.shares == pytest.approx(2 / np.e, abs=0.01)  # ∫₁^∞ (t − 1)² e^(−t) dt
    assert found.violated
    assert found.exceeds_chance(10)


def test_symmetric_laws_seldom_raise_the_alarm(rng):
    tables = [centred(rng.standard_t(5, (100, 3))) for _ in range(100)]
    found = [your_data.symmetry(X, rng) for X in tables]
    assert sum(each.violated for each in found) <= 12  # 5 are expected
    assert not any(each.exceeds_chance(2) for each in found)


def test_alpha_and_beta_match_a_scan_of_the_plane(rng):
    X = centred(np.c_[rng.exponential(size=500), rng.uniform(size=500)] @ [[1, 2], [0, 3]])
    angles = np.linspace(0, np.pi, 2000)
    p = stats.zscore(X @ [np.cos(angles), np.sin(angles)])
    white = your_data.Spectrum.of(X).white
    reached, ceiling = your_data.alpha_range(white)
    assert reached == pytest.approx(stats.kurtosis(p, fisher=False).max(), rel=1e-4)
    assert reached < ceiling
    variances = (p**2).T @ p**2 / 500 - (p.T @ p / 500) ** 2
    assert your_data.beta_ceiling(white, rng) == pytest.approx(variances.min(), rel=1e-3)


def test_the_two_laws_of_the_paper(rng):
    gaussian = your_data.Spectrum.of(rng.standard_normal((50_000, 2))).white
    assert your_data.alpha_range(gaussian)[0] == pytest.approx(3, abs=0.1)
    assert your_data.beta_ceiling(gaussian, rng) == pytest.approx(1, abs=0.1)
    rows = np.repeat(np.eye(2), [9, 1], axis=0)
    bernoulli = your_data.Spectrum.of(np.r_[rows, -rows]).white
    assert your_data.alpha_range(bernoulli) == pytest.approx((10, 10))
    assert your_data.beta_ceiling(bernoulli, rng) == 0


def test_calibration_tells_noise_from_a_wrong_shape(rng):
    z, noise = rng.standard_normal((2, 5000))
    assert not your_data.calibration(z, np.maximum(z, 0) + noise).misses(0.1)
    shifted = your_data.calibration(z, np.maximum(z, 0) + 0.5)
    assert shifted.misses(0.1)
    assert shifted.gap == pytest.approx(0.5)
