"""Break the mathematics, and the claims that depend on it fail while the others stand."""

import copy

import numpy as np
import pytest

import relu_lit as rl
from relu_lit import training
from relu_lit.theory import operators

SMALL = {"d": 3, "runs": 200, "sizes": [512, 4096], "instances": 5, "points": 100, "steps": 3}


def gate_in_glmtron(patch):
    patch.setitem(training.LEAK, "glmtron", 0.0)


def no_gate_in_sgd(patch):
    patch.setitem(training.LEAK, "sgd", 1.0)


def half_dropped_from_the_risk(patch):
    exact = rl.Bernoulli.relu_distance
    patch.setattr(rl.Bernoulli, "relu_distance", lambda *arguments: 2 * exact(*arguments))


def half_dropped_from_the_contraction(patch):
    exact = operators.transition
    patch.setattr(operators, "transition", lambda *arguments: 2 * exact(*arguments))


def twice_the_noise(patch):
    exact = rl.simulate

    def noisier(problem, *arguments, **options):
        problem = copy.copy(problem)
        problem.noise_std *= 2
        return exact(problem, *arguments, **options)

    patch.setattr(rl, "simulate", noisier)


def failures(claims):
    return {claim.about[0] for claim in claims if not claim.expected}


@pytest.mark.parametrize(
    ("mutation", "name", "parameters", "broken", "intact"),
    [
        (gate_in_glmtron, "problem", {}, {"The updates"}, {"Assumption 4.1", "Lemma A.2"}),
        (gate_in_glmtron, "recursions", {}, {"Lemma 4.3", "Equation (16)"}, {"Lemma C.7"}),
        (gate_in_glmtron, "misspecified", {}, {"The limit"}, {"Lemma C.2", "The factor 2"}),
        (gate_in_glmtron, "sgd_comparison", {}, {"Figure 1", "Theorem 6.3"}, {"Theorem 6.1"}),
        (no_gate_in_sgd, "sgd_comparison", {}, {"Figure 1", "SGD without noise"}, {"Theorem 6.3"}),
        (half_dropped_from_the_risk, "landscape", {}, {"Exact risk", "Lemma 4.2"}, {"Mean step"}),
        (half_dropped_from_the_contraction, "recursions", {}, {"Lemma 4.3"}, {"Equation (16)"}),
        (
            twice_the_noise,
            "well_specified",
            {"noise_std": 1},
            {"The bracket"},
            {"Corollary 1", "Lemma B.4"},
        ),
    ],
    ids=lambda value: getattr(value, "__name__", value if isinstance(value, str) else ""),
)
def test_the_right_claims_fail(
    run_chapter, monkeypatch, mutation, name, parameters, broken, intact
):
    assert not failures(run_chapter(name, keep_going=True, **SMALL | parameters)[0])
    mutation(monkeypatch)
    with np.errstate(all="ignore"):
        claims, _ = run_chapter(name, keep_going=True, **SMALL | parameters)
    assert broken <= failures(claims)
    assert intact <= {claim.about[0] for claim in claims} - failures(claims)


def test_a_failed_claim_stops_the_chapter(run_chapter, monkeypatch):
    half_dropped_from_the_risk(monkeypatch)
    with pytest.raises(AssertionError, match="Exact risk fails"):
        run_chapter("landscape", **SMALL)
