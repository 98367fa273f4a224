import numpy as np
import pytest
import xarray as xr

from relu_lit.report import (
    at_least,
    at_most,
    between,
    equal,
    matrix_at_most,
    mean_of,
    stays_bounded,
)
from relu_lit.report.claims import Claim


def verdict(comparison, **hypotheses):
    return Claim(("Lemma",), "", comparison, "printed", hypotheses).verdict


@pytest.mark.parametrize(
    ("true", "false"),
    [
        (at_most([1, 2 + 1e-12], 2), at_most([1, 2 + 1e-6], 2)),
        (at_most(2.4, 2, error=0.1), at_most(2.6, 2, error=0.1)),
        (at_most(1, np.inf), at_most(np.inf, 1, error=np.inf)),
        (at_most(0, 0), at_most(np.nan, 1)),
        (at_least(np.inf, 1), at_least(0.9, 1)),
        (between(1, 2, 3), between(1, [2, 4], 3)),
        (between(1, 0.6, 3, error=0.1), between(1, 0.4, 3, error=0.1)),
        (equal([1, 1e-13], [1, 0]), equal([1, 1e-6], [1, 0])),
        (equal(1.4, 1, error=0.1), equal(0.4, 1, error=0.1)),
        (equal([1e6, 1e-6], [1e6, 1e-6]), equal([1e6, 1e-6], [1e6, 5e-4])),
        (stays_bounded([1, 3, 2.9, 4]), stays_bounded([1, 1e3, 999, 1e9])),
        (equal(0, 0), equal([np.inf, 1], [1, 2])),
        (
            matrix_at_most(np.ones((2, 2)), 2 * np.eye(2)),
            matrix_at_most(np.ones((2, 2)), np.eye(2)),
        ),
        (stays_bounded([1, 2, 3]), stays_bounded([1, 5, 25])),
        (stays_bounded([1, 1.5, 1.75], [1, 2, 4]), stays_bounded([1, 2, 4], [1, 2, 4])),
    ],
)
def test_each_comparison_can_hold_and_fail(true, false):
    assert (verdict(true), verdict(false)) == ("holds", "fails")


def test_hypotheses_select_cases_by_dimension_name():
    values = xr.DataArray([[1, 9], [1, 1]], {"n": [10, 1000], "stepsize": [0.1, 5]})
    comparison = at_most(values, 2)
    assert verdict(comparison) == "fails"
    assert verdict(comparison, small=values.stepsize < 1) == "holds"
    assert verdict(comparison, large=values.n > 100) == "holds"
    assert verdict(comparison, few=values.n < 100) == "fails"
    claim = Claim(("Lemma",), "", comparison, "printed", {"N > 5000": values.n > 5000, "x": True})
    assert (claim.verdict, claim.evidence) == ("hypotheses not met", "Needs N > 5000")


def test_a_counterexample_is_expected_to_fail():
    assert Claim(("Lemma",), "", at_most(2, 1), "counterexample").expected
    assert not Claim(("Lemma",), "", at_most(1, 2), "counterexample").expected
    assert not Claim(("Lemma",), "", at_most(2, 1)).expected


def test_evidence_never_prints_round_off():
    one, other = (Claim(("Lemma",), "", equal(1 + gap, 1)).evidence for gap in (0, 3e-16))
    assert one == other


@pytest.mark.parametrize(
    ("mean", "error", "runs", "outcome"),
    [
        (1.5, 0.1, 100, ("holds", False)),
        (0.01, 0.001, 100, ("hypotheses not met", True)),  # unseen runs may carry the mean
        (2.5, 2.0, 100, ("hypotheses not met", True)),  # inside only by a huge allowance
        (1.5, 0.1, 3, ("hypotheses not met", True)),
        (10.0, 0.1, 100, ("fails", False)),
    ],
)
def test_a_mean_of_risks_refutes_only_from_above(mean, error, runs, outcome):
    claim = Claim(("Lemma",), "", between(1, mean, 2, error), runs=runs)
    assert (claim.verdict, claim.undecided) == outcome
    assert claim.record().get("undecided", False) == claim.undecided


def test_evidence_names_its_sides():
    claim = Claim(("Lemma",), "", at_most(1, 2), sides=("the risk", "the bound"))
    assert claim.evidence == "Computed: the risk is 1, and the bound is 2"


def test_standard_error():
    assert mean_of([1, 2, 3, 6]) == pytest.approx((3, np.sqrt(14 / 3 / 4)))
    assert np.isnan(mean_of([1])[1])
