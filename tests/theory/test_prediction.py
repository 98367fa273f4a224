"""``predict`` and its error, against simulations, closed forms and the certificate."""

import math

import numpy as np
import pytest
from scipy import stats

import relu_lit as rl
from relu_lit import activations, schedules
from relu_lit.algorithms import glmtron
from relu_lit.theory.prediction import PredictionWarning

D = 12
SPECTRUM, TEACHER = rl.power_law(D, 1.0), 1 / np.sqrt(np.arange(1, D + 1))
FEATURES, NEAR = rl.Gaussian(SPECTRUM), TEACHER + 0.5 * np.cos(np.arange(D))
NOISY = rl.Problem(FEATURES, TEACHER, 0.3)
TOEPLITZ = rl.Gaussian.from_covariance(0.6 ** abs(np.subtract.outer(*[np.arange(D)] * 2)) / D)
LAWS = pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
COPY = rl.Rule(glmtron.function, name="copy")  # which the certificate does not vouch for


@rl.Rule
def clipped(prediction, label):
    return min(max(label - max(prediction, 0.0), -0.5), 0.5)


@rl.Rule
def window(prediction, label):
    residual = label - max(prediction, 0.0)
    return residual if abs(residual) < 0.2 else 0.0


def assert_matches_simulation(*arguments, runs, most=0.1, **options):
    found, risk = rl.predict(*arguments, **options), rl.simulate(*arguments, runs, **options)
    assert found.dims == risk.dims[:3] and found.algorithm.equals(risk.algorithm)
    mean, error = risk.values.mean(axis=-1), stats.sem(risk.values, axis=-1)
    assert (abs(found - mean) <= found.error + 3 * error + 1e-12 * mean).all(), found / mean
    assert (found.error <= most * found).all(), found.error / found


CASES = {
    "a random start": ({}, rl.RandomStart(0.1), {}),
    "a start at zero": ({}, np.zeros(D), {}),
    "a start at the teacher": ({}, TEACHER, {}),
    "no teacher": ({"w_star": np.zeros(D)}, NEAR, {}),
    "no noise": ({"noise_std": 0}, NEAR, {}),
    "other labels": ({"labels": np.tanh}, NEAR, {}),
    "GELU": ({"activation": activations.gelu}, NEAR, {}),
    "a sigmoid": ({"activation": activations.sigmoid}, NEAR, {}),
    "a smooth schedule": ({}, NEAR, {"schedule": "cosine"}),
    "a ragged schedule": ({}, NEAR, {"schedule": lambda n: np.arange(n) % 3 / 2}),
    "one run": ({}, NEAR, {"horizon": 4000}),
    "an average": ({}, NEAR, {"schedule": "constant", "average": True}),
    "a tail average": ({}, NEAR, {"average": 0.5, "horizon": 4000}),
}


@pytest.mark.slow
@LAWS
@pytest.mark.parametrize("case", CASES)
def test_a_simulation_lies_within_the_error(law, case):
    changes, w0, options = CASES[case]
    problem = rl.Problem(law(SPECTRUM), **{"w_star": TEACHER, "noise_std": 0.3} | changes)
    assert_matches_simulation(problem, w0, 600, 0.3, ["glmtron", "sgd"], runs=3000, **options)


@pytest.mark.slow
@LAWS
@pytest.mark.parametrize("average", [False, True])
def test_the_first_few_steps(law, average):
    problem = rl.Problem(law([0.8, 0.2]), [1.0, -1.0], 0.1)
    arguments = problem, [0, 0], [1, 2, 10], 0.3, COPY
    assert_matches_simulation(*arguments, runs=5000, average=average)


@pytest.mark.slow
@pytest.mark.parametrize("features", [TOEPLITZ, rl.Gaussian(np.full(600, 1 / 600))])
def test_a_full_covariance_and_a_pooled_one(features):
    problem = rl.Problem(features, np.cos(np.arange(features.d)), 0.3)
    assert_matches_simulation(problem, rl.RandomStart(0.5), 2000, 0.5, ["sgd", clipped], runs=300)


def line(noise_std):
    return rl.Problem(rl.Gaussian([1.0]), [1.0], noise_std)


TWO_SIDED = rl.Problem(
    rl.Gaussian(rl.power_law(8, 2)), 1 / np.arange(1, 9), 0.1, labels=rl.labels.two_sided(0.5)
)
RARE_KICKS = rl.Problem(
    rl.Gaussian([0.55, 0.3, 0.15]), [1, -0.7, 0.5], 0.05, labels=rl.labels.corrupted(3.0, 2.0)
)
HARD = {
    "a late escape": (line(0.1), [-1], 1000, 0.1, "sgd"),
    "a slow late escape": (line(0.1), [-1], 10_000, 0.01, "sgd"),
    "an escape without noise": (line(0), [-1], 1000, 0.1, "sgd"),
    "two basins": (TWO_SIDED, np.full(8, 0.01), 2000, 0.3, "sgd"),
    "jumps": (rl.Problem(rl.Gaussian([0.8, 0.2]), [1, -1], 0.6), [1, -1], 5000, 0.05, window),
    "near instability": (NOISY, NEAR, 300, 0.95, ["glmtron", "sgd"]),
    "rare kicks": (RARE_KICKS, RARE_KICKS.w_star, 200, 0.3, "glmtron"),
    "a Bernoulli escape": (rl.Problem(rl.Bernoulli([1.0]), [1], 0.1), [-1], 1000, 0.05, "sgd"),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", HARD)
def test_where_a_few_runs_carry_the_mean(case):
    assert_matches_simulation(*HARD[case], runs=10_000, most=0.15)


@pytest.mark.slow
def test_a_rule_for_a_sigmoid_neuron_is_scored_as_one():
    sigmoid = activations.sigmoid
    problem = rl.Problem(FEATURES, TEACHER, 0.1, activation=sigmoid)
    rule = rl.Rule(lambda p, y: y - 1 / (1 + math.exp(-p)), name="mine")
    assert_matches_simulation(problem, np.zeros(D), 3000, 1.0, rule, runs=1000)


@pytest.mark.slow
@LAWS
@pytest.mark.parametrize("n", [10**9, 10**18])
def test_the_noise_floor_at_a_small_constant_stepsize(law, n):
    """A = γσ²I balances the pull γHA against the noise γ²σ²H. SGD hears half of the noise."""
    problem = rl.Problem(law([0.8, 0.2]), [1.0, -1.0], 0.3)
    found = rl.predict(problem, [0.5, -0.5], n, 1e-3, schedule="constant").squeeze()
    assert (abs(found - 1e-3 * 0.09 / 2 * np.array([1, 0.5])) <= found.error + 1e-3 * found).all()
    assert (found.error < 0.1 * found).all()
    assert found.values == pytest.approx(1e-3 * 0.09 / 2 * np.array([1, 0.5]), rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "d", "n"),
    [(rl.Gaussian, 8, 10**15), (rl.Gaussian, 100_000, 10**9), (rl.Bernoulli, 100, 10**12)],
)
@pytest.mark.parametrize("options", [{}, {"schedule": "constant", "average": 0.5}])
def test_it_agrees_with_an_exact_risk_beyond_any_simulation(law, d, n, options):
    """For a linear neuron, the certificate is exact."""
    teacher, linear = 1 / np.arange(1, d + 1), activations.leaky(1)
    problem = rl.Problem(law(rl.power_law(d, 2.0)), teacher, 0.1, activation=linear)
    arguments = problem, rl.RandomStart(0.1), n, 0.1
    found = rl.predict(*arguments, "glmtron", **options)
    exact = rl.certify(*arguments, **options).upper.item()
    unresolved = 2e-14 if options and law is rl.Gaussian else 0
    assert abs(found - exact) <= found.error <= 0.15 * exact + unresolved


@pytest.mark.slow
def test_a_step_that_happens_to_land_on_zero_does_not_trap_sgd():
    """Here γ0·σ = w*, and quadrature nodes meet 0. So late, SGD has half of GLM-tron's risk."""
    problem = rl.Problem(rl.Bernoulli([1 - 4e-4, 4e-4]), [1.0, 1 / 40], 0.1)
    arguments = problem, rl.RandomStart(0.1), 10**10, 0.25
    found = rl.predict(*arguments, "sgd")
    assert abs(found - rl.certify(*arguments).upper.item() / 2) <= found.error <= 0.03 * found


@pytest.mark.slow
@LAWS
def test_a_shape_goes_on_where_its_steps_can_no_longer_be_listed(law):
    """A direction of rate a = γλN/2 ends at the variance γσ²·√(π/a)/2, under a linear fall."""
    problem, falling = rl.Problem(law([1.0]), [1.0], 0.3), schedules.shaped(lambda u: 1 - u)
    found = rl.predict(problem, [0.5], 10**14, 0.1, "glmtron", schedule=falling)
    expected = 0.1 * 0.09 * math.sqrt(math.pi / (0.1 * 10**14 / 2)) / 4
    assert abs(found - expected) <= min(found.error, 0.03 * expected)
    assert found.error <= 0.1 * expected


@pytest.mark.slow
@LAWS
def test_an_entry_is_the_same_whatever_else_is_asked(law):
    problem = rl.Problem(law([0.8, 0.2]), [1.0, -1.0], 0.1)
    alone = rl.predict(problem, [0.5, -0.5], 200, 0.1, "sgd")
    grid = rl.predict(problem, [0.5, -0.5], [50, 200], [0.2, 0.1])
    assert alone.squeeze().identical(grid.sel(algorithm="sgd", n=200, stepsize=0.1))


@LAWS
def test_what_never_moves_keeps_its_risk(law):
    problem = rl.Problem(law(SPECTRUM), TEACHER, 0.3)
    found = rl.predict(problem, np.zeros(D), 10**6, 0.1, "sgd").item()
    assert found == pytest.approx(problem.excess_risk(np.zeros(D)))
    for teacher in TEACHER, np.zeros(D):
        found = rl.predict(rl.Problem(law(SPECTRUM), teacher), teacher, 1000, 0.1, COPY)
        assert found <= found.error < 1e-20


@pytest.mark.slow
@LAWS
@pytest.mark.parametrize("n", [1000, 10**18])
def test_an_unstable_stepsize_gives_inf_and_spares_the_others(law, n):
    problem = rl.Problem(law(SPECTRUM), TEACHER, 0.3)
    found = rl.predict(problem, NEAR, n, [0.1, 20.0, 1e300], "glmtron", schedule="constant")
    assert np.isinf(found).values.ravel().tolist() == [False, True, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"problem": rl.Problem(rl.Sampled(lambda n, rng: np.ones((n, D)), D), NEAR)}, "simulate"),
        ({"problem": rl.Problem(FEATURES, 1e60 * TEACHER)}, "below 1e40"),
        ({"algorithms": rl.Update(lambda *all_six: None)}, "needs a Rule.* use simulate"),
        ({"algorithms": [clipped, clipped]}, "two are named 'clipped'"),
        ({"horizon": 5}, "horizon must be at least"),
        ({"batch": 11}, "batch must be at most the smallest size"),
        ({"batch": 1.5}, "batch must be a whole number"),
        ({"model_size": D + 1}, "model_size must be at most"),
        ({"problem": rl.Problem(rl.Bernoulli(SPECTRUM), NEAR), "batch": 2}, "takes no batch"),
        ({"w0": np.zeros((3, D))}, "w0"),
        ({"average": 2}, "average must be"),
        ({"sizes": 10**19}, "each of sizes"),
        ({"schedule": "cosines"}, "schedule must be"),
        ({"schedule": np.ones, "sizes": 10**12}, r"schedules.shaped\(f\)"),
    ],
)
def test_refusals_name_the_way_out(change, message):
    with pytest.raises(ValueError, match=message):
        rl.predict(**{"problem": NOISY, "w0": NEAR, "sizes": 10, "stepsizes": 0.1} | change)


@pytest.mark.hard
def test_strides_resolve_the_runs_that_linger_at_the_origin():
    """Two long strides agree here, and are both 7% low."""
    problem = rl.Problem(rl.Gaussian(np.full(4, 1 / 4)), np.ones(4), 0.1)
    assert_matches_simulation(problem, -problem.w_star, 4000, 0.1, "sgd", runs=100_000)


@rl.Rule
def sign(prediction, label):
    return np.sign(label - max(prediction, 0.0))


@rl.Rule
def hinge(prediction, label):
    return label if label * prediction < 1 else 0.0


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0.0, 0.01, 0.1])
@pytest.mark.parametrize("options", [{}, {"schedule": "cosine"}, {"average": 0.5}], ids=str)
def test_a_rule_that_jumps_keeps_its_runs_near_a_lattice(noise, options):
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0], noise, labels=np.sign)
    assert_matches_simulation(problem, 0, 300, [0.03, 0.11], hinge, runs=4000, **options)


@pytest.mark.slow
def test_beyond_whole_runs_only_noise_can_blur_a_lattice():
    clean, noisy = (rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0], σ) for σ in (0.0, 0.1))
    with pytest.warns(PredictionWarning, match="jumps"):
        assert rl.predict(clean, 0, 10**9, 0.1, sign).isnull().all()
    signed, plain = rl.predict(noisy, 0, 10**9, 0.1, [sign, "glmtron"]).values.ravel()
    assert signed / plain == pytest.approx(np.pi / 2, rel=0.05)  # a median against a mean


@pytest.mark.slow
def test_a_first_grid_that_fails_is_refined():
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0], 0.1)
    assert_matches_simulation(problem, rl.RandomStart(1), 200, 0.2, "sgd", runs=4000, average=True)


@pytest.mark.hard
@pytest.mark.parametrize("average", [False, 0.05])
def test_pooled_directions_through_a_spell_of_instability(average):
    problem = rl.Problem(rl.Gaussian(np.full(250, 1 / 250)), np.ones(250), 0.1)
    arguments = problem, rl.RandomStart(1), 4000, 2.3, "sgd"
    options = {"schedule": "warmup_stable_decay", "average": average}
    assert_matches_simulation(*arguments, runs=200, most=0.2, **options)


@pytest.mark.slow
def test_a_smooth_neuron_is_scored_on_a_fair_share_of_the_particles():
    problem = rl.Problem(rl.Gaussian([0.6, 0.4]), [1.0, -1.0], 0.1, activation=activations.gelu)
    assert_matches_simulation(problem, [-1, 1], 300, 0.5, "sgd", runs=4000, most=0.15)


@pytest.mark.slow
def test_a_jump_that_only_rare_coordinates_reach_is_found():
    teacher = np.r_[np.zeros(9), 1.0]
    problem = rl.Problem(rl.Bernoulli(rl.power_law(10, 0.1)), teacher, labels=np.sign)
    assert_matches_simulation(problem, 0, 1000, 0.11, hinge, runs=2000)


def ending_early(u):
    return np.maximum(0, 1 - u / 0.8)


@pytest.mark.slow
@LAWS
@pytest.mark.parametrize("n", [10**7, 10**12])
def test_a_schedule_that_ends_early_is_a_shorter_run(law, n):
    """The closed form is that of a linear fall over 0.8·n steps, for each of two directions."""
    problem = rl.Problem(law([0.5, 0.5]), [1.0, 1.0], 0.1)
    found = rl.predict(problem, 0, n, 0.1, "glmtron", schedule=schedules.shaped(ending_early))
    expected = 0.1 * 0.01 * math.sqrt(math.pi / (0.1 * 0.5 * 0.8 * n / 2)) / 4
    assert abs(found - expected) <= found.error <= 0.1 * expected


@pytest.mark.slow
def test_where_an_unstable_stepsize_throws_only_very_rare_runs_the_risk_is_unknown():
    """A typical run ends near 1e-3. The mean square grows by e^100 and more in the first phase."""
    problem = rl.Problem(rl.Gaussian(rl.power_law(50, 2.0)), np.ones(50), 0.1)
    with pytest.warns(PredictionWarning, match="too rare"):
        assert rl.predict(problem, 0, 10**6, 1.03, "glmtron").isnull().all()


def test_a_coordinate_that_cannot_move_does_not_diverge():
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0], 0.1)
    assert rl.predict(problem, 0, 1000, 50.0, "sgd").item() == pytest.approx(0.5)


@pytest.mark.slow
def test_a_bounded_rule_does_not_diverge_at_a_huge_stepsize():
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1.0, -1.0])
    assert_matches_simulation(
        problem, 0, 300, 300.0, sign, runs=4000, most=0.2, schedule="constant"
    )


SCALING = {
    "a batch": ({}, NEAR, {"batch": 8}),
    "a batch larger than a sample": ({}, rl.RandomStart(0.3), {"batch": 50}),
    "a small model": ({}, rl.RandomStart(0.3), {"model_size": 3}),
    "a model of one weight": ({}, NEAR, {"model_size": 1}),
    "both, averaged": ({}, NEAR, {"batch": 3, "model_size": 5, "average": 0.5, "horizon": 999}),
    "both, on other labels": ({"labels": np.tanh}, NEAR, {"batch": 4, "model_size": 2}),
    "both, on a full covariance": ({"features": TOEPLITZ}, NEAR, {"batch": 4, "model_size": 5}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", SCALING)
def test_batches_and_small_models(case):
    changes, w0, options = SCALING[case]
    problem = rl.Problem(**{"features": FEATURES, "w_star": TEACHER, "noise_std": 0.3} | changes)
    assert_matches_simulation(problem, w0, 601, 0.7, [COPY, "sgd"], runs=3000, **options)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["sgd", sign])
def test_a_small_model_on_bernoulli_features(rule):
    problem = rl.Problem(rl.Bernoulli(SPECTRUM), TEACHER, 0.3, labels=rl.labels.shifted(0.2))
    assert_matches_simulation(problem, NEAR, 600, 0.3, rule, runs=3000, model_size=4)


@pytest.mark.slow
def test_a_late_escape_with_a_batch():
    """Whether a run escapes depends on the tails of a batch's noise, and not only its variance."""
    assert_matches_simulation(line(0.3), [-1], 1200, 0.3, "sgd", runs=40_000, most=0.15, batch=6)


@LAWS
def test_a_model_that_sees_no_feature_keeps_the_risk_of_zero(law):
    problem = rl.Problem(law([0.0, 1.0]), [1.0, 2.0], 0.1)
    found = rl.predict(problem, rl.RandomStart(), 100, 0.1, model_size=1)
    assert found.values.ravel() == pytest.approx([2.0, 2.0])
    assert (found.batch, found.model_size) == (1, 1)


@pytest.mark.slow
def test_a_chain_keeps_its_digits_over_the_longest_run():
    """The linear neuron's floor is γσ²/(2 − γ)."""
    problem = rl.Problem(rl.Bernoulli([0.8, 0.2]), [1, -1], 0.3, activation=activations.leaky(1))
    found = rl.predict(problem, 0, 10**18, 0.1, "glmtron", schedule="constant")
    assert abs(found - 0.1 * 0.09 / 1.9) <= found.error < 0.005 * found


@pytest.mark.hard
def test_the_error_allows_for_hops_between_basins_in_the_steps_that_are_skipped():
    """About a third of the runs hop, each by one large kick. Particles alone see almost none."""
    problem = rl.Problem(rl.Gaussian([1.0]), [1.0], 0.5, labels=rl.labels.two_sided(0.7))
    arguments = problem, [-0.7], 300_000, 0.12, "sgd"
    assert_matches_simulation(*arguments, runs=200, most=1, schedule="constant")


SQUARE = rl.Activation(lambda z: z * z, lambda z: 2 * z)


@pytest.mark.slow
@pytest.mark.parametrize(("w0", "n"), [([1e-6, 1e-6], 10**4), (rl.RandomStart(0.01), 2000)])
def test_a_run_that_leaves_zero_slowly_is_not_taken_for_stuck(w0, n):
    """This rule is also unstable far out, where no run goes."""
    problem = rl.Problem(rl.Bernoulli([0.6, 0.4]), [1.0, -0.5], 0.1, activation=SQUARE)
    assert_matches_simulation(problem, w0, n, 0.1, "sgd", runs=5000)


@pytest.mark.slow
def test_label_noise_does_not_blur_a_gate():
    gate = rl.Rule(lambda p, y: y - p if p > 0.3 else 0.0, name="gate")
    problem = rl.Problem(rl.Bernoulli([1.0]), [1.0], 0.1)
    with pytest.warns(PredictionWarning, match="jumps"):
        assert rl.predict(problem, rl.RandomStart(0.4), 10**7, 0.05, gate).isnull().all()
