"""The paper's assumptions on the features, measured on a finite law."""

import numpy as np

from relu_lit._checks import Floats
from relu_lit.theory.finite_laws import FiniteLaw


def symmetry_sides(law: FiniteLaw, u: Floats, v: Floats) -> dict[str, tuple[Floats, Floats]]:
    """Both sides of parts (A) to (D) of Assumption A.1. Parts (B) and (D) are Assumption 3.2."""
    p, q, x = law.project(u), law.project(v), law.points
    products = np.einsum("jk,jl->klj", x, x)

    def side(sign: int) -> dict[str, Floats]:
        half, sector = sign * p > 0, (sign * p > 0) & (sign * q > 0)
        weights = {"A": half, "B": sector, "C": products * half, "D": q**2 * sector}
        return {part: law.moment(weight) for part, weight in weights.items()}

    positive, negative = side(1), side(-1)
    return {part: (positive[part], negative[part]) for part in positive}


def stacked_sides(
    sides: list[dict[str, tuple[Floats, Floats]]], parts: str = "ABCD"
) -> tuple[Floats, Floats]:
    """All entries of all left sides, and of all right sides."""
    left, right = (
        np.concatenate([case[part][side].ravel() for case in sides for part in parts])
        for side in (0, 1)
    )
    return left, right


def planar_hypercontractivity(law: FiniteLaw, directions: int = 360) -> tuple[float, float]:
    """The best α and β of Assumption 4.6 for a law in the plane, by a scan over directions.

    Both parts are linear in A, so A = uuᵀ suffices, tested along a second direction v.
    """
    values, vectors = np.linalg.eigh(law.covariance)
    angles = np.pi * np.arange(directions) / directions
    units = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    squares = law.project(units / np.sqrt(values) @ vectors.T) ** 2
    fourth = (squares * law.probabilities) @ squares.T
    beta = float((fourth - (units @ units.T) ** 2).min())
    return float(fourth.max()), beta if beta > 1e-12 else 0.0


def axis_weight(law: FiniteLaw) -> float:
    """The probability that x is one of the ±e_i. Assumption 4.4 needs 1."""
    sizes = np.abs(law.points)
    return float(law.probabilities @ ((sizes.max(axis=1) == 1) & (sizes.sum(axis=1) == 1)))
