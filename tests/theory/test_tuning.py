import numpy as np
import pytest

import relu_lit as rl
from relu_lit.schedules import effective_size
from relu_lit.theory.prediction import PredictionWarning
from relu_lit.theory.well_specified import rate_exponent

pytestmark = pytest.mark.slow

SPECTRUM, TEACHER = rl.power_law(6, 2.0), 1 / np.arange(1, 7)


@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
@pytest.mark.parametrize("options", [{}, {"schedule": "constant", "average": 0.5}])
def test_it_finds_the_least_of_a_risk_that_is_known_exactly(law, options):
    """For a linear neuron, the certificate is exact."""
    problem = rl.Problem(law(SPECTRUM), TEACHER, 0.3, activation=rl.activations.leaky(1))
    given = problem, np.zeros(6), [3000, 10**6]
    best = rl.tune(*given, "glmtron", **options).squeeze("algorithm")
    least = rl.certify(*given, np.geomspace(1e-5, 2, 300), **options).upper.min("stepsize")
    reached = rl.certify(*given, best.stepsize.values, **options).upper.values.diagonal()
    assert (reached <= 1.02 * least).all() and (abs(best.risk - reached) <= best.error).all()


def test_the_risk_is_the_prediction_at_that_stepsize():
    given = rl.Problem(rl.Bernoulli(SPECTRUM), TEACHER, 0.3), rl.RandomStart(), 500
    best = rl.tune(*given)
    assert best.risk.dims == best.stepsize.dims == ("algorithm", "n")
    one = best.sel(algorithm="sgd")
    risk = rl.predict(*given, one.stepsize.item(), "sgd")
    assert (one.risk.item(), one.error.item()) == (risk.item(), risk.error.item())


def test_it_looks_past_the_usual_edge_for_a_gentle_rule():
    problem = rl.Problem(rl.Bernoulli(SPECTRUM), TEACHER, 0.3)
    gentle = rl.Rule(lambda p, y: (y - max(p, 0.0)) / 1000, name="gentle")
    best = rl.tune(problem, np.zeros(6), 1000, ["glmtron", gentle])
    assert best.risk[1] == pytest.approx(best.risk[0].item(), rel=0.01)


def test_it_is_not_misled_where_runs_escape_late():
    given = rl.Problem(rl.Gaussian([1.0]), [1.0], 0.1), [-1.0], 700
    best = rl.tune(*given, "sgd")
    risk = rl.simulate(*given, [best.stepsize.item(), 0.15, 0.3, 0.6, 1.0], "sgd", runs=20_000)
    mean = risk.mean("run").values.ravel()
    assert mean[0] <= 1.15 * mean.min()


@pytest.mark.parametrize(("a", "b", "noise_std"), [(2, 3, 1), (3, 2, 1), (2, 3, 0), (1.5, 5, 0)])
def test_the_source_exponent_is_the_slope_of_the_tuned_certificate(a, b, noise_std):
    ranks, sizes = np.arange(1.0, 5001), [10**5, 10**6]
    problem = rl.Problem(rl.Gaussian(ranks**-a), ranks ** ((a - b) / 2), noise_std)
    upper = rl.certify(problem, 0 * ranks, sizes, 0.5 ** np.arange(1, 9)).upper
    first, last = upper.min("stepsize")
    slope = np.log(first / last) / np.log(np.divide(*map(effective_size, sizes[::-1])))
    assert slope.item() == pytest.approx(rate_exponent(a, b, noisy=noise_std > 0), rel=0.1)


def test_a_stepsize_far_beyond_the_grid_does_not_win():
    sign = rl.Rule(lambda prediction, label: np.sign(label - max(prediction, 0.0)), name="sign")
    problem = rl.Problem(rl.Bernoulli(rl.power_law(4, 1.0)), [1, -1, 0.5, 0.3], 0.1)
    best = rl.tune(problem, 0, 300, sign).stepsize.item()
    means = rl.simulate(problem, 0, 300, best * np.array([1, 0.5, 2]), sign, 4000).mean("run")
    assert means.argmin(...)["stepsize"] == 0


@pytest.mark.slow
def test_a_winner_whose_risk_is_unknown_gives_way_to_the_next():
    """The quick prediction's best stepsize is at the edge of stability."""
    leaky = rl.Rule(lambda p, y: (y - max(p, 0.0)) * (1.0 if p > 0 else 0.1), name="leaky")
    given = rl.Problem(rl.Gaussian([1.0, 0.2]), [1.0, 1.0], 0.3), [-3, -3], 100
    best = rl.tune(*given, leaky)
    least = rl.simulate(*given, [0.4, 0.5, 0.6], leaky, runs=20_000).mean("run").min()
    assert best.risk - best.error <= least and best.error <= 0.15 * best.risk


@pytest.mark.hard
@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
def test_the_best_stepsize_of_a_bounded_rule_grows_with_the_labels(law):
    sign = rl.Rule(lambda prediction, label: np.sign(label - max(prediction, 0.0)), name="sign")
    given = rl.Problem(law([0.8, 0.2]), [1e8, -1e8], 3e7), 0, 100
    best = rl.tune(*given, sign)
    risks = rl.simulate(*given, best.stepsize.item() * np.array([1, 1 / 3, 3]), sign, runs=10_000)
    reached, smaller, larger = risks.mean("run").values.ravel()
    assert abs(best.risk - reached) <= best.error + 3 * risks[0, 0, 0].std() / 100
    assert reached < min(smaller, larger)


@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
def test_there_is_no_best_stepsize_if_all_give_the_same(law):
    problem = rl.Problem(law([0.8, 0.2]), [1.0, -1.0], 0.1)
    with pytest.warns(PredictionWarning, match="of sgd is NaN, because no stepsize changes"):
        best = rl.tune(problem, 0, 500, "sgd")
    assert np.isnan(best.stepsize.item()) and best.risk.item() == pytest.approx(0.5)

    broken = rl.Rule(lambda prediction, label: np.nan, name="broken")
    with pytest.warns(PredictionWarning, match="diverges at every stepsize"):
        best = rl.tune(problem, 0, 500, broken)
    assert np.isnan(best.stepsize.item()) and best.risk.item() == np.inf


def test_a_batch_and_a_small_model_are_tuned_as_their_exact_risk_is():
    problem = rl.Problem(
        rl.Gaussian(SPECTRUM / 50), TEACHER, 0.3, activation=rl.activations.leaky(1)
    )
    options = {"batch": 64, "model_size": 4}
    best = rl.tune(problem, 0, 3000, "glmtron", **options)
    least = rl.certify(problem, 0, 3000, np.geomspace(1, 300, 200), **options).upper.min()
    reached = rl.certify(problem, 0, 3000, best.stepsize.item(), **options).upper.item()
    assert reached <= 1.02 * least and abs(best.risk - reached) <= best.error
    assert (best.batch, best.model_size) == (64, 4)


def test_at_the_edge_of_stability_the_error_still_holds():
    problem = rl.Problem(rl.Gaussian(rl.power_law(64, 2.0)), np.ones(64), 0.1)
    best = rl.tune(problem, 0, 1000, "glmtron")
    stepsizes = best.stepsize.item() * np.array([1, 0.8])
    risks = rl.simulate(problem, 0, 1000, stepsizes, "glmtron", runs=3000).squeeze()
    mean, error = risks.mean("run"), risks.std("run") / 3000**0.5
    assert abs(best.risk.item() - mean[0]) <= best.error.item() + 3 * error[0]
    assert mean[0] < mean[1]


@pytest.mark.hard
def test_a_stepsize_that_diverges_only_in_the_full_check_gives_way_to_a_smaller_one():
    square = rl.Activation(lambda z: z * z, lambda z: 2 * z)
    given = rl.Problem(rl.Gaussian([0.6, 0.4]), [1, -1], 0.1, activation=square), [0.5, -0.5], 1000
    best = rl.tune(*given, "sgd")
    risks = rl.simulate(*given, best.stepsize.item(), "sgd", runs=1000)
    assert abs(best.risk - risks.mean()) <= best.error + 3 * risks.std() / 1000**0.5 < 0.05
