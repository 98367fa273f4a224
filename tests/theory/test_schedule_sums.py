import numpy as np
import pytest

import relu_lit as rl
from relu_lit.theory.schedule_sums import weighted_sum


@pytest.mark.parametrize("n", [101, 256, 777])
@pytest.mark.parametrize("rate", [1e-9, 0.02, 1.0, 3.0])
@pytest.mark.parametrize(("share", "power"), [(0.5, 2), (0.5, 1), (1, 2)])
def test_matches_the_sum_written_out(n, rate, share, power):
    steps = rate * rl.StepDecay()(n)
    meant = sum(steps[t] ** power * np.prod(1 - share * steps[t + 1 :]) for t in range(n))
    literal = sum(steps[t] ** power * (1 - share * steps[t]) ** (n - t - 1) for t in range(n))
    assert weighted_sum(n, rate, share, power) == pytest.approx(meant, rel=1e-6, abs=0)
    if share * rate <= 1:
        assert weighted_sum(n, rate, share, power, True) == pytest.approx(literal, rel=1e-6, abs=0)
