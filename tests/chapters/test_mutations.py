"""Break the mathematics, and the claims that depend on it fail while the others stand."""

import numpy as np
import pytest

import relu_lit as rl
from relu_lit import algorithms
from relu_lit._engine.sources import Source
from relu_lit.theory import (
    bounds,
    landscape,
    misspecified,
    recursions,
    sgd_comparison,
    well_specified,
)
from relu_lit.theory.fine_print.finite_laws import FiniteLaw

pytestmark = pytest.mark.slow

SMALL = {"d": 3, "runs": 200, "sizes": [512, 4096], "instances": 5, "points": 100, "steps": 3}


def gate_in_glmtron(patch):
    patch.setitem(algorithms.NAMED, "glmtron", rl.Rule(algorithms.sgd.function, name="glmtron"))


def no_gate_in_sgd(patch):
    patch.setitem(algorithms.NAMED, "sgd", rl.Rule(algorithms.glmtron.function, name="sgd"))


def changed(owner, name, change):
    def mutation(patch):
        exact = getattr(owner, name)
        patch.setattr(owner, name, lambda *a, **k: change(exact(*a, **k)))

    mutation.__name__ = name
    return mutation


doubled_risk = changed(rl.Bernoulli, "relu_distance", lambda risk: 2 * risk)
doubled_echo = changed(FiniteLaw, "fourth_moment", lambda M: 2 * M)
quieter = changed(Source, "_noise_size", lambda size: 0.8 * size)


def failures(claims):
    return {claim.about[0] for claim in claims if not claim.expected}


def named(value):
    return getattr(value, "__name__", value if isinstance(value, str) else "")


@pytest.fixture
def mutated(run_chapter, monkeypatch):
    def run(mutation, name, **options):
        mutation(monkeypatch)
        with np.errstate(all="ignore"):
            return run_chapter(name, keep_going=True, **SMALL | options)[0]

    return run


@pytest.mark.parametrize(
    ("mutation", "name", "broken", "intact"),
    [
        (gate_in_glmtron, "problem", {"The updates"}, {"Assumption 4.1", "Lemma A.2"}),
        (gate_in_glmtron, "recursions", {"Lemma 4.3", "Equation (16)"}, {"Lemma C.7"}),
        (gate_in_glmtron, "misspecified", {"The limit"}, {"Lemma C.2", "The factor 2"}),
        (gate_in_glmtron, "sgd_comparison", {"Figure 1", "Theorem 6.3"}, {"Theorem 6.1"}),
        (no_gate_in_sgd, "sgd_comparison", {"Figure 1", "SGD without noise"}, {"Theorem 6.3"}),
        (doubled_risk, "landscape", {"Exact risk", "Lemma 4.2"}, {"Mean step"}),
        (doubled_echo, "recursions", {"Lemma 4.3"}, {"Equation (16)"}),
    ],
    ids=named,
)
def test_the_right_claims_fail(mutated, mutation, name, broken, intact):
    claims = mutated(mutation, name, about=broken | intact)
    assert broken <= failures(claims)
    assert intact <= {claim.about[0] for claim in claims} - failures(claims)


@pytest.mark.parametrize(
    ("name", "headline"),
    [
        ("problem", "A plain run"),
        ("problem", "The floor"),
        ("recursions", "One coordinate"),
        ("recursions", "Stability"),
        ("well_specified", "The bracket"),
        ("misspecified", "Regress and double"),
        ("sgd_comparison", "SGD with noise"),
        ("your_rule", "The prediction"),
    ],
)
def test_a_lesson_notices_noise_that_is_a_fifth_too_small(mutated, name, headline):
    assert headline in failures(mutated(quieter, name, about=[headline]))


@pytest.mark.parametrize("mutation", [quieter, lambda _: None], ids=["quieter", "intact"])
def test_quieter_noise_keeps_the_tight_bracket_from_holding(mutated, mutation):
    """Unseen runs could explain a mean that is too low, so the claim is undecided, not refuted."""
    options = {"about": ["The tight bracket"], "dimension": 2, "runs": 1000}
    claim, *_ = mutated(mutation, "learning_curves", **options)
    assert claim.about == ("The tight bracket",)
    assert (claim.verdict == "holds") == (mutation is not quieter)


@pytest.mark.parametrize(
    ("mutation", "name", "headline"),
    [
        (changed(landscape, "lemma_4_2", lambda x: (0 * x[0], 2 * x[1])), "landscape", "Lemma 4.2"),
        (changed(landscape, "mean_step", np.zeros_like), "landscape", "Mean step"),
        (changed(recursions, "one_coordinate", np.zeros_like), "recursions", "One coordinate"),
        (changed(recursions, "gaussian_step", np.zeros_like), "recursions", "The bracket"),
        (changed(bounds, "D_eff", lambda _: 128.0), "well_specified", "Theorem 4.7"),
        (changed(well_specified, "rate_exponent", lambda _: 1.0), "well_specified", "The rate"),
        (changed(misspecified, "limit", np.zeros_like), "misspecified", "The limit"),
        (
            changed(sgd_comparison, "noiseless_risk", lambda _: 0.0),
            "sgd_comparison",
            "SGD without noise",
        ),
    ],
    ids=named,
)
def test_a_trivial_formula_is_noticed(mutated, mutation, name, headline):
    assert headline in failures(mutated(mutation, name, about=[headline]))


def test_a_failed_claim_stops_the_chapter(run_chapter, monkeypatch):
    doubled_risk(monkeypatch)
    with pytest.raises(AssertionError, match=r"Lemma 4\.2, Lemma B\.1 fails"):
        run_chapter("landscape", **SMALL)
