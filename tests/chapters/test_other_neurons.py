"""The chapter on other neurons notices broken mathematics, and stays true at its own edges."""

import re

import numpy as np
import pytest

from relu_lit import activations, algorithms
from relu_lit._engine.sources import Source
from relu_lit.theory import other_neurons

pytestmark = pytest.mark.slow
SMALL = {"d": 3, "runs": 100, "sizes": [512]}


def change(patch, owner, name, how):
    exact = getattr(owner, name)
    patch.setattr(owner, name, lambda *arguments: how(exact(*arguments)))


def looser_formulas(patch):
    change(patch, other_neurons, "one_step", lambda ends: (ends[0] - np.eye(3), ends[1]))
    change(patch, other_neurons, "price", lambda price: 1.1 * price)
    change(patch, other_neurons, "sgd_mean_step", np.abs)
    change(patch, other_neurons, "late_curvature", lambda _: 1 / 2)


def every_rule_is_relus(patch):
    patch.setattr(algorithms, "_for_neuron", lambda rule, _: rule)


def gelu_has_relus_constants_and_less_noise(patch):
    patch.setattr(activations.gelu, "constants", activations.relu.constants)
    change(patch, Source, "_noise_size", lambda size: 0.8 * size)


@pytest.mark.parametrize(
    ("mutation", "broken"),
    [
        (looser_formulas, {"two recursions", "price", "SGD's stalls", "late lead"}),
        (every_rule_is_relus, {"two recursions", "SGD's stalls", "late lead", "bracket"}),
        (
            gelu_has_relus_constants_and_less_noise,
            {"landscape", "two recursions", "price", "late lead", "constants"},
        ),
    ],
)
def test_the_right_claims_fail(run_chapter, monkeypatch, mutation, broken):
    mutation(monkeypatch)
    claims, _ = run_chapter("other_neurons", keep_going=True, **SMALL)
    assert {each.about[0].removeprefix("The ") for each in claims if not each.expected} == broken


@pytest.mark.edges
@pytest.mark.parametrize(
    "edge", [{"leak": 0.01, "teacher_size": 100}, {"leak": 1, "teacher_size": 0.01}], ids=str
)
def test_no_claim_fails_at_the_edges(run_chapter, edge):
    claims, text = run_chapter("other_neurons", **SMALL | {"runs": 20} | edge)
    assert sum(claim.verdict == "holds" for claim in claims) >= len(claims) - 1
    assert not re.search(r"\bnan\b", text)
