import numpy as np
import pytest

from relu_lit.datasets import Table
from relu_lit.estimator.comparison import Sample, learning_curves


def sample(labels, n=600, standardise=True):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, 2))
    table = Table("t", X * [1, 100] + 5, labels(X[:, 0], rng), ("a", "b"), "y", ())
    return Sample.of(table, standardise, 100, rng)


@pytest.mark.parametrize(
    ("labels", "winner"),
    [(lambda z, rng: 10 * np.exp(z / 2), "poisson"), (lambda z, rng: np.maximum(z, 0), "glmtron")],
)
def test_each_model_wins_on_its_own_labels(labels, winner):
    errors = learning_curves(sample(labels), [10**6], runs=2, seed=0)
    assert errors.n.values.tolist() == [450]
    rivals = errors.sel(model=["mean", "ridge", "poisson", "glmtron"]).mean(["n", "run"])
    assert rivals.idxmin("model") == winner


def test_no_model_sees_the_held_out_labels():
    errors = learning_curves(sample(lambda z, rng: rng.exponential(size=len(z))), [5], 5, seed=0)
    assert errors.mean("run").min() > 0.8


def test_common_units_and_the_cap_on_rows():
    found = sample(lambda z, rng: 3 * z, n=60_000, standardise=False)
    variances = found.X.var(axis=0)
    assert len(found.y) == 50_000
    assert (variances.mean(), found.y.var()) == pytest.approx((1, 1))
    assert variances[1] / variances[0] == pytest.approx(1e4, rel=0.05)


@pytest.mark.parametrize("standardise", [True, False])
def test_tiny_units_give_the_same_sample(standardise):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((30, 2)) * [1, 100] + 5, rng.random(30)
    usual, tiny = (
        Sample.of(Table("t", X * unit, y * unit, ("a", "b"), "y", ()), standardise, 10, rng)
        for unit in (1, 1e-170)
    )
    assert np.c_[tiny.X, tiny.y] == pytest.approx(np.c_[usual.X, usual.y])
