import numpy as np
import pytest

import relu_lit as rl


def _plain_loop(X, y, w0, stepsizes, algorithm):
    path = [[float(entry) for entry in w0]]
    for x, label, stepsize in zip(X, y, stepsizes, strict=True):
        w = path[-1]
        z = sum(a * b for a, b in zip(x, w, strict=True))
        gate = 1 if algorithm == "glmtron" or z > 0 else 0
        slope = (max(z, 0) - label) * gate
        path.append([b - stepsize * slope * a for a, b in zip(x, w, strict=True)])
    return np.array(path)


@pytest.fixture(scope="session")
def plain_loop():
    """Every iterate of the paper's two updates, in plain Python."""
    return _plain_loop


@pytest.fixture(params=[rl.Gaussian, rl.Bernoulli], ids=["gaussian", "bernoulli"], scope="session")
def law(request):
    return request.param


@pytest.fixture(scope="session")
def problem(law):
    return rl.Problem(law(rl.power_law(11, 1.0)), np.linspace(-1, 2, 11), noise_std=0.3)
