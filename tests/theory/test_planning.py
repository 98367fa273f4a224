import numpy as np
import pytest

import relu_lit as rl
from relu_lit import schedules
from relu_lit.algorithms import glmtron

GRID = [0.5, 0.25, 0.1]


def problem_of(law, **options):
    return rl.Problem(law(rl.power_law(6, 2.0)), 1 / np.arange(1, 7), 0.3, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("law", "options"),
    [
        (rl.Bernoulli, {}),
        (rl.Gaussian, {"schedule": rl.Constant(), "average": True}),
        (rl.Gaussian, {"schedule": schedules.cosine}),
    ],
)
def test_finds_the_first_size_of_an_exhaustive_scan(law, options):
    problem, w0 = problem_of(law), np.zeros(6)
    upper = rl.certify(problem, w0, range(1, 1300), GRID, **options).upper
    for target in np.geomspace(1.0, 1.01 * upper.min().item(), 15):
        found = rl.plan(problem, w0, target, stepsizes=GRID, **options)
        assert found.n == upper.n[upper.min("stepsize") <= target][0]
        assert found.bound == upper.sel(n=found.n, stepsize=found.stepsize) <= target
        assert not found.estimate


@pytest.mark.slow
@pytest.mark.parametrize("law", [rl.Bernoulli, rl.Gaussian])
@pytest.mark.parametrize("target", [1e-2, 1e-5, 1e-11])
def test_free_stepsize_beats_a_fine_grid(law, target):
    problem, w0 = problem_of(law), rl.RandomStart()
    found = rl.plan(problem, w0, target)
    assert rl.certify(problem, w0, found.n, found.stepsize).upper.item() <= target
    fewer = int(0.98 * found.n)
    assert rl.certify(problem, w0, fewer, np.geomspace(1e-13, 8, 600)).upper.min() > target


def test_says_when_the_target_is_out_of_reach():
    with pytest.raises(ValueError, match=r"target 1e-06 is out of reach"):
        rl.plan(problem_of(rl.Gaussian), np.zeros(6), 1e-6, stepsizes=0.1, schedule=rl.Constant())
    with pytest.raises(ValueError, match="target must be a finite number above 0"):
        rl.plan(problem_of(rl.Gaussian), np.zeros(6), 0)


def test_finds_a_dip_between_the_sizes_that_it_probes():
    problem = rl.Problem(rl.Bernoulli([0.99, 0.01]), [1.0, 0.0], 1.0)
    upper = rl.certify(problem, [0, 0], range(1, 600), 0.05, schedule=rl.Constant()).upper[:, 0]
    found = rl.plan(problem, [0, 0], 0.02543, stepsizes=0.05, schedule=rl.Constant())
    assert found.n == upper.n[upper <= 0.02543][0]


@pytest.mark.parametrize("target", [1e-12, 1e-30])
def test_a_start_at_the_teacher_needs_one_sample(target):
    problem = problem_of(rl.Gaussian)
    assert rl.plan(problem, problem.w_star, target).n == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "options"),
    [
        (problem_of(rl.Gaussian), {"algorithm": rl.Rule(glmtron.function), "stepsizes": GRID}),
        (problem_of(rl.Bernoulli), {"algorithm": "sgd", "schedule": "constant", "average": 0.5}),
        (problem_of(rl.Bernoulli, activation=rl.activations.sigmoid), {}),
        (problem_of(rl.Bernoulli, labels=rl.labels.saturated(0.8)), {"schedule": "cosine"}),
    ],
)
def test_without_a_certificate_a_simulation_bears_out_the_estimate(problem, options):
    w0 = np.full(6, 0.5)
    found = rl.plan(problem, w0, 1e-3, **options)
    assert found.estimate and found.stepsize in options.get("stepsizes", [found.stepsize])
    arguments = problem, w0, found.n, found.stepsize, options.get("algorithm", "glmtron")
    shared = {name: options[name] for name in options.keys() & {"schedule", "average"}}
    risk = rl.predict(*arguments, **shared)
    assert 0.9e-3 < found.bound == (risk + risk.error).item() <= 1e-3
    assert 0.8e-3 < rl.simulate(*arguments, runs=4000, **shared).mean() < 1.03e-3


@pytest.mark.hard
def test_a_plan_allows_for_the_runs_that_escape_late():
    problem = rl.Problem(rl.Gaussian([1.0]), [1.0], 0.1)
    found = rl.plan(problem, [-1.0], 1e-4, algorithm="sgd", stepsizes=0.1)
    assert found.n > 1500  # at 1000 the risk is 8e-3
    assert type(found.stepsize) is float
    risk = rl.simulate(problem, [-1.0], found.n, 0.1, "sgd", runs=20_000)
    assert risk.mean() < 1e-4 + 3 * risk.std() / 20_000**0.5


def test_another_neuron_keeps_its_certificate():
    problem = problem_of(rl.Gaussian, activation=rl.activations.gelu)
    found = rl.plan(problem, np.zeros(6), 1e-3, stepsizes=GRID)
    upper = rl.certify(problem, np.zeros(6), found.n, found.stepsize).upper.item()
    assert not found.estimate and found.bound == upper <= 1e-3


def test_an_estimate_says_when_the_target_is_out_of_reach():
    with pytest.raises(ValueError, match="out of reach"):  # SGD never leaves 0
        rl.plan(problem_of(rl.Gaussian), np.zeros(6), 1e-3, algorithm="sgd")


@pytest.mark.slow
def test_an_estimate_finds_a_dip_too():
    """On these labels GLM-tron passes near the best neuron, on its way to another limit."""
    problem = rl.Problem(rl.Gaussian(rl.power_law(5, 2.0)), np.ones(5), 0.1, labels=np.abs)
    found = rl.plan(problem, 0, 0.36, stepsizes=[0.1])
    risks = rl.simulate(problem, 0, [found.n, 10**4], 0.1, "glmtron", runs=2000).mean("run")
    reached, late = risks.values.ravel()
    assert found.n <= 100 and reached <= 0.36 < late


@pytest.mark.slow
@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
def test_a_batch_and_a_small_model_match_an_exhaustive_scan(law):
    problem, options = problem_of(law), {"batch": 7, "model_size": 3}
    upper = rl.certify(problem, 0, range(7, 2100, 7), GRID, **options).upper.min("stepsize")
    for target in np.geomspace(0.3, 1.01 * upper.min().item(), 6):
        found = rl.plan(problem, 0, target, stepsizes=GRID, **options)
        assert found.n == upper.n[upper <= target][0]


@pytest.mark.slow
def test_an_estimate_with_a_batch_and_a_small_model():
    problem, options = problem_of(rl.Gaussian), {"batch": 7, "model_size": 3}
    found = rl.plan(problem, rl.RandomStart(), 4e-3, algorithm="sgd", **options)
    arguments = problem, rl.RandomStart(), found.n, found.stepsize, "sgd"
    assert found.n % 7 == 0
    assert 3.6e-3 < rl.simulate(*arguments, runs=4000, **options).mean() < 4.05e-3


@pytest.mark.parametrize("law", [rl.Gaussian, rl.Bernoulli])
@pytest.mark.parametrize("algorithm", ["glmtron", "sgd"])
def test_the_error_names_the_floor_of_a_small_model(law, algorithm):
    """The unseen signal has the variance 0.04. From a quarter to a half of it is lost."""
    problem = rl.Problem(law([0.96, 0.04]), [1.0, 1.0], 0.1)
    with pytest.raises(ValueError, match=r"model_size=1.* floor of 0\.0(2|19)"):
        rl.plan(problem, [0.5, 0], 0.009, algorithm=algorithm, model_size=1)


def test_the_floor_of_a_model_that_sees_none_of_the_teacher():
    """The best weight is 1/π, and not 0. It leaves (1 − 1/π²)/2."""
    problem = rl.Problem(rl.Gaussian([1.0, 1.0]), [0.0, 1.0], 0.1)
    with pytest.raises(ValueError, match=r"the risk a floor of 0\.449"):
        rl.plan(problem, rl.RandomStart(), 0.4, algorithm="sgd", model_size=1)
