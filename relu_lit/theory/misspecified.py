"""Section 5: where GLM-tron goes when no neuron fits the labels, and how fast."""

import numpy as np

from relu_lit import _label_risk
from relu_lit._checks import Floats
from relu_lit.features import is_gaussian, relu
from relu_lit.problems import Problem
from relu_lit.schedules import STEP_DECAY
from relu_lit.starts import initial_error
from relu_lit.theory.bounds import Setting, hypercontractivity
from relu_lit.theory.recursions import Recursion

CONSTANT = 12  # of Theorem 5.2, as the book proves it


def limit(problem: Problem) -> Floats:
    """w∞ = 2H⁻¹E[yx], the one point where GLM-tron's mean update vanishes."""
    v, labels = problem.w_star, problem.labels
    if not is_gaussian(problem.features):
        return labels(v) - labels(-v)
    scale = float(np.sqrt(problem.features.squared_norm(v)))
    return 2 * _label_risk.gaussian_moments(labels, scale)[0] / scale * v if scale else 0 * v


def drift(problem: Problem) -> Floats:
    """E[εx] = H(w∞ − w*)/2, for ε = y − ReLU(x·w*)."""
    return problem.spectrum * (limit(problem) - problem.optimum) / 2


def xi(problem: Problem) -> Floats:
    """The diagonal of Ξ in Lemma C.4: E[εx_i]² / λ_i."""
    return drift(problem) * (limit(problem) - problem.optimum) / 2


def _normal_rule(cuts: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights for a standard normal, along the last axis, broken at ``cuts``."""
    fixed = np.broadcast_to(np.linspace(-12, 12, 9), (*cuts.shape[:-1], 9))
    edges = np.sort(np.concatenate([fixed, np.clip(cuts, -12, 12)], axis=-1))
    nodes, weights = np.polynomial.legendre.leggauss(24)
    half = np.diff(edges)[..., None] / 2
    points = edges[..., :-1, None] + half * (nodes + 1)
    shape = (*cuts.shape[:-1], -1)
    return points.reshape(shape), (half * weights * _label_risk.density(points)).reshape(shape)


def noise_level(problem: Problem, centre: Floats | None = None) -> float:
    """The least σ² with E[(y − ReLU(x·centre))²·xxᵀ] ⪯ σ²H. By default, that of (8)."""
    features, v, labels = problem.features, problem.w_star, problem.labels
    w = problem.optimum if centre is None else centre
    if not is_gaussian(features):
        squares = (labels(v) - relu(w)) ** 2 + (labels(-v) - relu(-w)) ** 2
        return float(squares[problem.spectrum > 0].max() / 2 + problem.noise_std**2)
    # The residual depends on two standard normals: z along v, and g across it.
    scale, length = (float(np.sqrt(features.squared_norm(u))) for u in (v, w))
    angle = features.angle(w, v)
    along, across = length * np.cos(angle), np.maximum(length * np.sin(angle), 1e-100)
    z, z_weights = _normal_rule(np.array([0.0, *labels.knots]) / (scale or 1.0))
    z = z[:, None]
    g, g_weights = _normal_rule(-along * z / across)
    squares = (labels(scale * z) - relu(along * z + across * g)) ** 2
    mass = z_weights[:, None] * g_weights * squares
    # One standard normal more stands for all the directions outside that plane.
    factors = np.stack(np.broadcast_arrays(z, g))
    moments = np.diag([0.0, 0.0, mass.sum()])
    moments[:2, :2] = np.einsum("ij,kij,lij->kl", mass, factors, factors)
    rank = min(3, np.count_nonzero(problem.spectrum))
    return float(np.linalg.eigvalsh(moments[:rank, :rank])[-1] + problem.noise_std**2)


def _printed_noise(problem: Problem) -> float:
    """σ² + α‖w*‖²_H."""
    alpha = hypercontractivity(problem.features)[0]
    return noise_level(problem) + alpha * float(problem.features.squared_norm(problem.optimum))


def diagonal_bound(
    problem: Problem, start: Floats, stepsizes: Floats, *, as_printed: bool = True
) -> Floats:
    """Lemma C.3 run with equality: bounds on diag A_0 … diag A_N, as printed or sharpened."""
    spectrum, alpha = problem.spectrum, hypercontractivity(problem.features)[0]
    feedback = 2 * alpha if as_printed else alpha
    noise = 3 * _printed_noise(problem) if as_printed else 2 * noise_level(problem)
    bias, path = xi(problem), np.empty((len(stepsizes) + 1, problem.d))
    path[0] = a = start
    with np.errstate(over="ignore", invalid="ignore"):
        for t, gamma in enumerate(stepsizes, 1):
            added = gamma**2 * (feedback * (spectrum @ a) + noise) * spectrum + 2 * gamma * bias
            path[t] = a = (1 - gamma * spectrum / 2) * a + added
    return np.where(np.isfinite(path) & (path >= 0), path, np.inf)


def crude_variance_bound(problem: Problem, stepsize: float) -> Floats:
    """The diagonal of ργ·I + 4H⁻¹Ξ, from Lemma C.6."""
    alpha = hypercontractivity(problem.features)[0]
    room = 1 - 4 * stepsize * alpha * problem.spectrum.sum()
    rho = (
        (16 * alpha * problem.optimal_risk + 6 * _printed_noise(problem)) / room if room else np.inf
    )
    return rho * stepsize + (limit(problem) - problem.optimum) ** 2


def recentred_bound(setting: Setting) -> float:
    """Our bound on ER(w_N), from the recursion for w_t − w∞. It tends to R(w∞)."""
    problem, centre = setting.problem, limit(setting.problem)
    distance = Recursion.of(problem.features, 1.0).solve(
        initial_error(setting.w0, centre),
        2 * noise_level(problem, centre),
        STEP_DECAY.phases(setting.n),
        setting.stepsize,
        upper=True,
    )
    return float((np.sqrt(problem.risk(centre)) + np.sqrt(distance / 2)) ** 2)


def proved_bound(setting: Setting) -> float:
    """Theorem 5.2 with our constants: 12·OPT + 2·bias + (10α·mixed norm + 8σ²)·D_eff / N_eff."""
    problem, rate = setting.problem, setting.hypercontractive_upper()
    variance = 8 * noise_level(problem) * setting.noise_gain()
    return CONSTANT * problem.optimal_risk + 2 * rate.bias + 10 * rate.echo + variance
