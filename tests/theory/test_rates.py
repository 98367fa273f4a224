import numpy as np
import pytest

import relu_lit as rl
from relu_lit.theory import rates


@pytest.mark.parametrize("d", [1, 100, 101, 5000, 1e30])
def test_stairs_cover_every_coordinate_once(d):
    index, sizes = rates.stairs(d)
    assert sizes.sum() == pytest.approx(d, rel=1e-12)
    assert (np.diff(index) > 0).all()


@pytest.mark.parametrize("name", rates.EXAMPLES)
def test_stairs_are_within_a_percent_of_the_explicit_spectrum(name):
    index, sizes = np.arange(1.0, 20_001), [10**4, 10**8]
    spectrum = rates.EXAMPLES[name].eigenvalue(index)
    problem = rl.Problem(rl.Gaussian(spectrum), 1 / index, 1.0)
    band = rl.certify(problem, 0 * index, sizes, 1 / (12 * spectrum.sum()))
    lower, upper = rates.bracket(rates.EXAMPLES[name], sizes, d=20_000)
    assert lower == pytest.approx(band.lower.values.ravel(), rel=0.01)
    assert upper == pytest.approx(band.upper.values.ravel(), rel=0.01)
