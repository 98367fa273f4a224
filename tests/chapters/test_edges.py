"""Every chapter that simulates stays true, and warns of nothing but divergence, at its edges."""

import pytest

from tests.chapters.prose import shows_nan

pytestmark = pytest.mark.slow

SMALL = {"d": 3, "runs": 30, "sizes": [128, 512], "instances": 2, "points": 50, "steps": 2}
SMALL |= {"dimension": 20}
EDGES = {
    "one dimension, no noise": {"d": 1, "noise_std": 0, "sizes": [128, 8192], "slope": 0},
    "one run of one tiny size": {"d": 2, "runs": 1, "sizes": [1], "steps": 1, "instances": 1},
    "from zero, N up to 100": {"d": 2, "start_std": 0, "sizes": [10, 100], "exponent": 0},
    "diverging": {"stepsize": 100, "stepsizes": [50, 100], "sizes": [128, 20_000], "exponent": 10},
    "other choices": {
        "law": "bernoulli",
        "spectrum": "geometric",
        "schedule": "cosine",
        "average": True,
        "slope": 1,
        "noise_std": 5,
        "stepsizes": [0.3, 1, 100],
        "largest_gaussian_size": 50,
    },
}


# Quick pairs that have every chapter and every edge. `make test-edges` tries all the pairs.
SAMPLE = [
    ("problem", "one dimension, no noise"),
    ("landscape", "one run of one tiny size"),
    ("recursions", "diverging"),
    ("well_specified", "diverging"),
    ("misspecified", "other choices"),
    ("sgd_comparison", "one dimension, no noise"),
    ("learning_curves", "from zero, N up to 100"),
    ("other_neurons", "from zero, N up to 100"),
    ("your_rule", "from zero, N up to 100"),
]
CHAPTERS = [name for name, _ in SAMPLE]
ONLY_FIXED_CLAIMS = {"problem", "your_rule"}  # there the edges reach only figures and prose


def parameters_at(name, edge):
    parameters = SMALL | EDGES[edge]
    if name == "learning_curves" and parameters.get("exponent") == 0:
        parameters["exponent"] = 1.1  # its least
    return parameters


@pytest.mark.parametrize(("name", "edge"), SAMPLE)
def test_no_claim_fails_in_the_cells_that_an_edge_reaches(run_chapter, name, edge):
    parameters = parameters_at(name, edge)
    claims, text = run_chapter(name, draw=True, varying=parameters, **parameters)
    assert any(claim.verdict == "holds" for claim in claims) or name in ONLY_FIXED_CLAIMS
    assert not shows_nan(text)


@pytest.mark.edges
@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("name", CHAPTERS)
def test_no_claim_fails(run_chapter, name, edge):
    claims, text = run_chapter(name, draw=True, **parameters_at(name, edge))
    assert any(claim.verdict == "holds" for claim in claims)
    assert not shows_nan(text)


@pytest.mark.edges
@pytest.mark.parametrize(("name", "edge"), SAMPLE)
def test_the_cells_that_are_left_out_show_nothing_new(run_chapter, name, edge):
    """This checks ``dependencies``. The closing table is dropped, since it counts the claims."""
    parameters = parameters_at(name, edge)

    def lines(**options):
        _, text = run_chapter(name, edit=without_verdicts, **options)
        return set(text.splitlines())

    whole = lines(**parameters)
    reached = lines(varying=parameters, **parameters)
    assert reached <= whole
    assert whole - reached <= lines()


def without_verdicts(code):
    return code.replace("chapter.verdicts()", "")


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"sizes": [100]}, "N > 100"),
        ({"runs": 1}, "10 runs"),
        ({"stepsize": 0.6}, "stepsize below"),
    ],
)
def test_a_theorem_outside_its_conditions_is_not_tested(run_chapter, parameters, reason):
    claims, _ = run_chapter("well_specified", about=["Theorem 4.5"], **SMALL | parameters)
    claim = next(claim for claim in claims if claim.about == ("Theorem 4.5",))
    assert claim.verdict == "hypotheses not met"
    assert reason in claim.evidence
