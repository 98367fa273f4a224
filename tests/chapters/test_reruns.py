"""A rerun with valid parameters never calls a true statement false."""

import os

import numpy as np
import pytest

from tests.chapters.prose import shows_nan

pytestmark = pytest.mark.slow

SMALL = {"d": 3, "runs": 20, "sizes": [128, 512], "instances": 2, "points": 50, "dimension": 20}
CHAPTERS = [
    *("problem", "landscape", "recursions", "well_specified", "misspecified", "sgd_comparison"),
    *("learning_curves", "your_rule", "other_neurons"),
]
SAMPLE = int(os.environ.get("RELU_LIT_RERUNS", len(CHAPTERS)))


def random_parameters(number):
    rng = np.random.default_rng(number)

    def between(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def one_of(*values):
        return values[rng.integers(len(values))]

    return {
        "seed": int(rng.integers(2**32)),
        "d": int(rng.integers(1, 5)),
        "dimension": int(between(2, 100)),
        "runs": one_of(1, 5, 10, 20, 100),
        "sizes": sorted({int(between(1, 5000)) for _ in range(rng.integers(1, 4))}),
        "noise_std": one_of(0, between(1e-3, 100), between(0.01, 1)),
        "start_std": one_of(0, between(1e-3, 100), between(0.01, 1)),
        "stepsize": one_of(between(1e-6, 100), between(0.01, 1), between(0.01, 1)),
        "stepsizes": [between(0.01, 2) for _ in range(2)],
        "exponent": between(1.1, 10),
        "source": between(1.1, 20),
        "teacher_decay": rng.uniform(0, 3),
        "slope": rng.uniform(-1, 1),
        "steps": int(rng.integers(1, 4)),
        "law": one_of("gaussian", "bernoulli"),
        "spectrum": one_of("power_law", "logarithmic", "geometric"),
        "schedule": one_of("step_decay", "constant", "cosine", "warmup_stable_decay"),
        "average": one_of(False, True),
    }


@pytest.mark.edges
@pytest.mark.parametrize("number", range(SAMPLE))
def test_random_settings(run_chapter, number):
    name = CHAPTERS[number % len(CHAPTERS)]
    claims, text = run_chapter(name, **SMALL | random_parameters(number))
    assert any(claim.verdict == "holds" for claim in claims)
    assert not shows_nan(text)


@pytest.mark.hard
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("well_specified", {"d": 1, "seed": 41}),
        (
            "well_specified",
            {"d": 2, "exponent": 10, "noise_std": 0, "start_std": 0, "stepsize": 0.9},
        ),
        ("sgd_comparison", {"d": 2, "start_std": 10, "seed": 3}),
    ],
)
def test_where_rare_runs_carry_the_mean(run_chapter, name, parameters):
    claims, _ = run_chapter(name, instances=2, **parameters)
    assert all(claim.expected for claim in claims)


def test_a_start_that_hides_the_source_condition_is_named(run_chapter):
    parameters = {"start_std": 0.3, "runs": 10, "dimension": 2000, "sizes": [10**4, 10**6]}
    _, text = run_chapter("learning_curves", varying=["sizes"], **parameters)
    assert "hides the source" in text


@pytest.mark.edges
def test_tuning_through_stepsizes_that_overflow(run_chapter):
    """A length that was not finite once indexed the prediction's nodes."""
    claims, _ = run_chapter("learning_curves", **SMALL | random_parameters(46))
    assert all(claim.expected for claim in claims)
