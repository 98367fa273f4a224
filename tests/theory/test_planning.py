import numpy as np
import pytest

import relu_lit as rl
from relu_lit import schedules
from relu_lit.algorithms import glmtron

GRID = [0.5, 0.25, 0.1]


def problem_of(law):
    return rl.Problem(law(rl.power_law(6, 2.0)), 1 / np.arange(1, 7), 0.3)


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


@pytest.mark.parametrize(
    ("algorithm", "stepsizes"), [("sgd", None), (rl.Rule(glmtron.function, name="mine"), GRID)]
)
def test_another_algorithm_gets_an_estimate_that_a_simulation_bears_out(algorithm, stepsizes):
    problem, w0 = problem_of(rl.Gaussian), np.full(6, 0.5)
    found = rl.plan(problem, w0, 1e-3, algorithm=algorithm, stepsizes=stepsizes)
    assert found.estimate and (stepsizes is None or found.stepsize in GRID)
    arguments = found.n, found.stepsize, algorithm
    assert 0.9e-3 < found.bound == rl.predict(problem, w0, *arguments).item() <= 1e-3
    assert rl.simulate(problem, w0, *arguments, runs=1000).mean() == pytest.approx(1e-3, rel=0.12)


def test_an_estimate_says_what_it_cannot_do():
    problem = problem_of(rl.Gaussian)
    with pytest.raises(ValueError, match="out of reach"):  # SGD never leaves 0
        rl.plan(problem, np.zeros(6), 1e-3, algorithm="sgd")
    with pytest.raises(ValueError, match="predict covers the last iterate only"):
        rl.plan(problem, np.ones(6), 1e-3, algorithm="sgd", average=True)
    with pytest.raises(ValueError, match="needs Gaussian features"):
        rl.plan(problem_of(rl.Bernoulli), np.ones(6), 1e-3, algorithm="sgd")
