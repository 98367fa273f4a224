"""No theorem is applied to a law, a noise or a risk that its proof does not cover."""

import functools

import numpy as np
import pytest

import relu_lit as rl
from relu_lit.theory.bounds import Setting


class Shifted(rl.Gaussian):
    def sample(self, shape, rng):
        return super().sample(shape, rng) + 1


class Uniform(rl.features.Features):
    relu_distance = None

    def sample(self, shape, rng):
        return rng.uniform(-1, 1, (*shape, 1))


class OwnDistance(rl.Gaussian):
    def relu_distance(self, w, v):
        return abs(w - v).sum(axis=-1)


class OwnRisk(rl.Problem):
    def excess_risk(self, w):
        return np.abs(w).sum(axis=-1)


def patched():
    law = rl.Bernoulli([1.0])
    law.sample = lambda shape, rng: rng.random((*shape, 1))
    return law


CALLS = {
    "certify": rl.certify,
    "tight": functools.partial(rl.certify, tight=True),
    "predict": rl.predict,
    "plan": lambda problem, w0, *_: rl.plan(problem, w0, 0.01),
    "estimate": lambda problem, w0, *_: rl.plan(problem, w0, 0.01, algorithm="sgd"),
    "Setting": Setting,
}
OUTSIDE = {
    "sampled": rl.Problem(rl.Sampled(lambda n, rng: rng.normal(size=(n, 1)), 1), [1.0]),
    "own sample": rl.Problem(Shifted([1.0]), [1.0]),
    "patched sample": rl.Problem(patched(), [1.0]),
    "own law": rl.Problem(Uniform([1 / 3]), [1.0]),
    "own distance": rl.Problem(OwnDistance([1.0]), [1.0]),
    "own risk": OwnRisk(rl.Gaussian([1.0]), [1.0]),
    "uneven noise": rl.Problem(rl.Gaussian([1.0]), [1.0], lambda X: abs(X[..., 0])),
}


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("problem", OUTSIDE)
def test_the_refusal_points_to_simulate(call, problem):
    with pytest.raises(ValueError, match="simulate"):
        CALLS[call](OUTSIDE[problem], [0.5], 200, 0.1)


@pytest.mark.parametrize("call", ["certify", "tight", "plan"])
def test_a_certificate_needs_relu_labels(call):
    with pytest.raises(ValueError, match="ReLU for a certificate"):
        CALLS[call](rl.Problem(rl.Gaussian([1.0]), [1.0], labels=np.tanh), [0.5], 200, 0.1)
