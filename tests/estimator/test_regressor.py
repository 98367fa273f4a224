import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted
from statsmodels.datasets import fair, longley

import relu_lit as rl
from relu_lit.datasets import rand_health
from relu_lit.estimator import DeadNeuronWarning, GLMTronRegressor

ALGORITHMS = ["glmtron", "sgd"]


def neuron(n, d, noise=0.0, bias=0.5):
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((n, d)), np.cos(np.arange(d))
    return X, np.maximum(X @ w + bias, 0) + noise * rng.standard_normal(n), w


def fitted(X, y, **options):
    return GLMTronRegressor(random_state=0, **options).fit(X, y)


def order_matters(estimator):
    checks = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return dict.fromkeys(checks * estimator.single_pass, "it shuffles the rows of a single pass")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::relu_lit.estimator.DeadNeuronWarning")
@parametrize_with_checks(
    [GLMTronRegressor(), GLMTronRegressor("sgd"), GLMTronRegressor(single_pass=True)],
    expected_failed_checks=order_matters,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_minimises_the_penalised_convex_surrogate():
    X, y, _ = neuron(200, 4, noise=0.5)
    X, y = X @ np.triu(np.ones((4, 4))) * [1, 100, 0.01, 5] + 7, np.abs(y)

    def objective(w):
        z = StandardScaler().fit_transform(X) @ w[:-1] + w[-1]
        return np.sum(np.maximum(z, 0) ** 2 / 2 - y * z) + 30 * w[:-1] @ w[:-1] / 2

    best = optimize.minimize(objective, np.zeros(5)).x
    assert fitted(X, y, alpha=30).coef_ * X.std(axis=0) == pytest.approx(best[:-1], abs=1e-5)


@pytest.mark.parametrize("shape", [(60, 5), (30, 80)])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_it_is_ridge_where_the_neuron_is_always_on(shape, algorithm):
    X, y, _ = neuron(*shape, noise=1.0, bias=100)
    model = fitted(X, y, algorithm=algorithm, alpha=3.0)
    ridge = make_pipeline(StandardScaler(), Ridge(3.0)).fit(X, y)
    assert model.predict(X + 0.1) == pytest.approx(ridge.predict(X + 0.1), abs=0.05)


def real_table(name):
    if name == "rand":
        return rand_health().X, rand_health().y
    if name in ("fair", "longley"):
        data = {"fair": fair, "longley": longley}[name].load_pandas()
        return data.exog.to_numpy(), data.endog.to_numpy()
    if name == "cancer":
        return load_breast_cancer(return_X_y=True)
    X, y = load_diabetes(return_X_y=True, scaled=False)
    if name == "wide":
        return PolynomialFeatures().fit_transform(X[:50]), y[:50]
    tails = np.random.default_rng(0).lognormal(0, 2, len(y))
    return np.c_[X, 1e6 * X[:, 2] + X[:, 0], np.full(len(y), 0.1), tails], y


@pytest.mark.slow
@pytest.mark.parametrize("name", ["rand", "fair", "longley", "cancer", "wide", "awkward"])
def test_within_five_percent_of_clipped_ridge(name):
    X, y = real_table(name)
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 6, 49)))
    folds = KFold(5, shuffle=True, random_state=0)
    ours, theirs = (
        np.mean((np.maximum(cross_val_predict(model, X, y, cv=folds), 0) - y) ** 2)
        for model in (GLMTronRegressor(random_state=0), ridge)
    )
    assert ours <= 1.05 * theirs


def test_a_small_table_that_never_turns_the_neuron_off_gets_the_penalty_of_ridge():
    X, y = real_table("longley")
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-6, 6, 49))).fit(X, y)
    assert GLMTronRegressor().fit(X, y).predict(X) == pytest.approx(ridge.predict(X), rel=1e-8)


def test_a_decaying_spectrum_is_learned_from_fewer_rows_than_columns():
    problem = rl.Problem(rl.Gaussian(rl.power_law(400, 2.0)), 1 / np.arange(1, 401), 0.1)
    model = fitted(*problem.sample(150, np.random.default_rng(0)), fit_intercept=False)
    assert problem.excess_risk(model.coef_) < 0.05 * problem.excess_risk(np.zeros(400))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("bias", [0.5, 0.0])
def test_noise_below_zero_does_not_bias_the_weights(algorithm, bias):
    X, y, w = neuron(20_000, 3, noise=1.0, bias=bias)
    model = fitted(X, y, algorithm=algorithm, fit_intercept=bool(bias))
    assert np.r_[model.coef_, model.intercept_] == pytest.approx(np.r_[w, bias], abs=0.06)


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_a_target_half_below_zero_is_fitted_where_it_is_positive(fit_intercept):
    X, _, w = neuron(500, 3)
    model = fitted(X, X @ w, fit_intercept=fit_intercept)
    assert model.predict(X) == pytest.approx(np.maximum(X @ w, 0), abs=0.02)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_single_pass_is_the_papers_loop(container, algorithm):
    X, y, _ = neuron(256, 3, noise=0.3)
    w = np.r_[0, 0, 0, np.maximum(y, 0).mean()]
    for t, (x, label) in enumerate(zip(np.c_[X, np.ones(256)], y, strict=True)):
        if algorithm == "glmtron" or x @ w > 0:
            w -= 0.1 / 2 ** (t // 32) * (max(x @ w, 0) - label) * x
    model = fitted(container(X), y, algorithm=algorithm, single_pass=True, stepsize=0.1)
    assert np.r_[model.coef_, model.intercept_] == pytest.approx(w, rel=1e-10)


@pytest.mark.parametrize("shape", [(200, 8), (20, 60)])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.coo_array])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_sparse_equals_dense(shape, container, method):
    X, y, _ = neuron(*shape)
    X = np.c_[np.where(X > 0.5, X, 0), np.zeros(len(y)), np.full(len(y), 0.1)]
    dense, thin = (
        getattr(GLMTronRegressor(random_state=0), method)(rows, y) for rows in (X, container(X))
    )
    assert thin.predict(container(X)) == pytest.approx(dense.predict(X), abs=1e-6)
    assert not thin.coef_[-2:].any()


@pytest.mark.slow
def test_a_wide_sparse_table_is_fitted_as_if_it_were_dense():
    rng = np.random.default_rng(0)
    X = sparse.csr_array(rng.random((3000, 600)) * (rng.random((3000, 600)) < 0.02))
    y = np.maximum(X @ rng.standard_normal(600) + 1, 0)
    model = fitted(X[:2500], y[:2500])
    assert model.score(X[2500:], y[2500:]) > 0.99
    assert model.partial_fit(X[:100], y[:100]).score(X[2500:], y[2500:]) > 0.9
    thin, dense = (fitted(rows, y, alpha=100.0) for rows in (X, X.toarray()))
    assert thin.coef_ == pytest.approx(dense.coef_, abs=1e-6)


@pytest.mark.parametrize("batch", [pytest.param(1, marks=pytest.mark.slow), 50, 2000])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_partial_fit_learns_unscaled_correlated_columns(batch, algorithm):
    Z, y, _ = neuron(2000, 3)
    X = Z @ [[1e4, 1, 0], [0, 0.1, 0], [0, 0, 1e-3]] + [5e4, 0, 1]
    model = GLMTronRegressor(algorithm)
    for start in range(0, 2000, batch):
        model.partial_fit(X[start : start + batch], y[start : start + batch])
    assert model.score(X, y) > 0.98


def test_partial_fit_continues_a_fit_and_survives_pickling():
    X, y, _ = neuron(2000, 3, noise=0.1)
    model = pickle.loads(pickle.dumps(fitted(X, y)))
    before = model.coef_.copy()
    moved = np.abs(model.partial_fit(X[:10], y[:10]).coef_ - before).max()
    assert 0 < moved < 0.01


def test_plain_partial_fit_with_a_given_stepsize_is_train():
    X, y, _ = neuron(100, 3, noise=0.1)
    model = GLMTronRegressor(single_pass=True, fit_intercept=False, stepsize=0.05)
    model.partial_fit(X[:30], y[:30]).partial_fit(X[30:], y[30:])
    assert model.coef_ == pytest.approx(rl.train(X, y, np.zeros(3), 0.05))


def test_the_seed_decides_the_order_of_the_passes():
    X, y, _ = neuron(100, 3, noise=0.5)
    first, again, other = (
        GLMTronRegressor("sgd", random_state=s).fit(X, y).coef_ for s in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("options", [{}, {"single_pass": True}])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_divergence_is_an_error_that_keeps_the_last_fit(options, container, method):
    X, y, _ = neuron(300, 5)
    model = fitted(X, y, **options).set_params(stepsize=100)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match="diverged with stepsize=100; use stepsize='auto'"):
        getattr(model, method)(container(X), y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(("stepsize", "spoil"), [(50, 1), (0.01, np.nan), (0.01, 1e200)])
def test_a_failed_refit_keeps_the_names_with_their_weights(stepsize, spoil):
    X, y, _ = neuron(300, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = fitted(frame, y)
    before = model.predict(frame)
    for other in frame[["c", "b", "a"]], X[:, :2]:
        with pytest.raises(ValueError, match=r"diverged|NaN|in size"):
            model.set_params(stepsize=stepsize).fit(other * spoil, y)
        assert np.array_equal(model.predict(frame), before)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_failed_first_fit_leaves_it_unfitted(method):
    model = GLMTronRegressor(stepsize=50)
    with pytest.raises(ValueError, match="diverged"):
        getattr(model, method)(*neuron(300, 3)[:2])
    with pytest.raises(NotFittedError):
        check_is_fitted(model)


def test_a_mask_is_never_ignored():
    X, y, _ = neuron(30, 2)
    model, given = fitted(np.ma.array(X), y), {"X": X, "y": y, "sample_weight": 1 + y}
    for name, array in given.items():
        with pytest.raises(ValueError, match=f"{name} has masked entries"):
            model.fit(**given | {name: np.ma.masked_greater(array, 1)})
    with pytest.raises(ValueError, match="X has masked entries"):
        model.predict(np.ma.masked_greater(X, 1))


def test_a_dead_neuron_is_explained():
    X, y, _ = neuron(100, 2)
    with pytest.warns(DeadNeuronWarning, match="target is not positive"):
        assert not fitted(X, -1 - y).predict(X).any()
    options = {"single_pass": True, "stepsize": 4.0}  # the first step throws the neuron off
    with pytest.warns(DeadNeuronWarning, match="SGD gets no gradient"):
        fitted(np.zeros((4, 1)), [0, 1, 1, 1], algorithm="sgd", **options)


def test_constant_columns_and_targets():
    X, y, _ = neuron(50, 2)
    assert fitted(X, np.full(50, 2.5)).predict(X) == pytest.approx(2.5)
    assert fitted(np.full((50, 2), 0.1), y).predict(X) == pytest.approx(y.mean(), rel=0.01)


@pytest.mark.parametrize(
    "option",
    [{"algorithm": "adam"}, {"stepsize": 0}, {"alpha": "cv"}, {"epochs": 1.5}, {"single_pass": 1}],
)
def test_bad_parameters_are_named(option):
    with pytest.raises(ValueError, match=f"{next(iter(option))} must be"):
        fitted(*neuron(10, 2)[:2], **option)


def test_a_rare_flag_does_not_inflate_the_penalty_without_an_intercept():
    X = np.random.default_rng(0).standard_normal((300, 4))
    X[:, 3] = np.arange(300) == 7
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = np.maximum(X[:, :3] @ [1, 2, -1], 0)
    assert GLMTronRegressor(fit_intercept=False, random_state=0).fit(X, y).score(X, y) > 0.98
