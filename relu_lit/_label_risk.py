"""Exact risk, and its minimiser, when the labels are a piecewise-linear f(x·v)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr, owens_t

from relu_lit._checks import Floats
from relu_lit.features import Features, is_gaussian, relu
from relu_lit.labels import Labels


def density(z: Floats | float) -> Floats:
    return np.exp(-np.square(z) / 2) / np.sqrt(2 * np.pi)


def _standardized(labels: Labels, scale: float) -> tuple[Floats, Floats, Floats]:
    """Edges, slopes and intercepts of z ↦ f(scale·z). No normal mass lies beyond ±40."""
    if scale == 0:
        return np.array([-40.0, 40.0]), np.zeros(1), labels([0.0])
    edges = np.clip([-np.inf, *np.divide(labels.knots, scale), np.inf], -40, 40)
    return edges, scale * np.array(labels.slopes), np.array(labels.intercepts)


def gaussian_moments(labels: Labels, scale: float) -> tuple[float, float]:
    """E[z f(scale·z)] and E[f(scale·z)²] for a standard normal z."""
    edges, slopes, intercepts = _standardized(labels, scale)
    mass, first = np.diff(ndtr(edges)), -np.diff(density(edges))
    second = mass - np.diff(edges * density(edges))
    square = slopes**2 @ second + 2 * (slopes * intercepts) @ first + intercepts**2 @ mass
    return float(slopes @ second + intercepts @ first), float(square)


def gaussian_overlap(labels: Labels, scale: float, angle: Floats | float) -> Floats:
    """G = E[f(scale·z) ReLU(u)] for standard normals z and u with correlation cos(angle)."""
    edges, slopes, intercepts = _standardized(labels, scale)
    rho = np.cos(angle)[..., None]
    spread = np.maximum(np.sin(angle), 1e-100)[..., None]
    tilt = rho * edges / spread
    # Stein's lemma gives E[u₊; z > edge] and E[z u₊; z > edge].
    flat = density(0.0) * ndtr(-edges / spread) + rho * density(edges) * ndtr(tilt)
    orthant = ndtr(-edges) / 2 + owens_t(edges, rho / spread)
    sloped = rho * orthant + density(edges) * spread * (tilt * ndtr(tilt) + density(tilt))
    return -np.sum(np.diff(sloped) * slopes + np.diff(flat) * intercepts, axis=-1)


def risk(features: Features, labels: Labels, v: Floats, w: Floats) -> Floats:
    """E(ReLU(x·w) − f(x·v))²."""
    if not is_gaussian(features):
        errors = relu(w) - labels(v), relu(-w) - labels(-v)
        return (features.squared_norm(errors[0]) + features.squared_norm(errors[1])) / 2
    scale = float(np.sqrt(features.squared_norm(v)))
    length = np.sqrt(features.squared_norm(w))
    overlap = gaussian_overlap(labels, scale, features.angle(w, v))
    return gaussian_moments(labels, scale)[1] - 2 * length * overlap + length**2 / 2


def minimiser(features: Features, labels: Labels, v: Floats) -> Floats:
    """One w of least risk."""
    if not is_gaussian(features):
        right, left = relu(labels(v)), relu(labels(-v))
        return np.where(right >= left, right, -left)
    scale = float(np.sqrt(features.squared_norm(v)))
    along, across = plane(features, v)
    angle = _best_angle(labels, scale) if across.any() else _best_sign(labels, scale)
    length = 2 * relu(gaussian_overlap(labels, scale, angle))
    return length * (np.cos(angle) * along + np.sin(angle) * across)


def plane(features: Features, v: Floats) -> tuple[Floats, Floats]:
    """H-orthonormal vectors along v and across it. The second is 0 if H has rank one."""
    support = np.flatnonzero(features.spectrum)
    coordinates = np.arange(features.d)
    if features.squared_norm(v) == 0:
        v = (coordinates == support[0]) * 1.0
    along = v / np.sqrt(features.squared_norm(v))
    if len(support) == 1:
        return along, np.zeros(features.d)
    axis = (coordinates == support[np.argmin((features.spectrum * along**2)[support])]) * 1.0
    across = axis - features.inner(axis, along) * along
    return along, across / np.sqrt(features.squared_norm(across))


def _best_sign(labels: Labels, scale: float) -> float:
    forward, backward = gaussian_overlap(labels, scale, np.array([0.0, np.pi]))
    return 0.0 if forward >= backward - 1e-14 * abs(backward) else np.pi


def _best_angle(labels: Labels, scale: float) -> float:
    grid = np.linspace(0, np.pi, 721)
    best = int(np.argmax(gaussian_overlap(labels, scale, grid)))
    inside = minimize_scalar(
        lambda angle: -gaussian_overlap(labels, scale, angle),
        bounds=(grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]),
        options={"xatol": 1e-10},
    )
    # The overlap is flat at both ends, where a search would stop short of the exact answer.
    end = _best_sign(labels, scale)
    gain = -inside.fun - gaussian_overlap(labels, scale, end)
    return float(inside.x) if gain > 1e-13 * abs(inside.fun) else end
