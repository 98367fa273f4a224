import pytest

from relu_lit.report import ledger

NAMES = [name for section in ledger.STATEMENTS.values() for name in section]


def record(name, form="printed", verdict="holds"):
    texts = {"statement": "$|x|$ is small.", "evidence": "Computed: 3 cases", "link": "a.html#b"}
    return {"about": [name], "form": form, "verdict": verdict, **texts}


BROKEN = ("counterexample", "fails")


@pytest.mark.parametrize(
    ("claims", "expected"),
    [
        ([("printed",)], ["holds as printed"]),
        ([("printed",), ("sharpened",)], ["holds as printed", "sharpened"]),
        ([("hypothesis",), BROKEN], ["needs a stated hypothesis"]),
        ([("printed",), ("corrected",), BROKEN], ["corrected"]),
    ],
)
def test_the_verdict_follows_from_the_claims(claims, expected):
    assert ledger.verdict("Lemma", [record("Lemma", *claim) for claim in claims]) == expected


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ([("ours",)], "no claim"),
        ([("printed", "hypotheses not met")], "no claim"),
        ([("printed",), BROKEN], "no repair"),
        ([("corrected",)], "no counterexample"),
        ([("printed", "fails")], "unexpected"),
    ],
)
def test_an_unsupported_verdict_is_refused(claims, message):
    with pytest.raises(ValueError, match=message):
        ledger.verdict("Lemma", [record("Lemma", *claim) for claim in claims])


def test_every_statement_needs_a_row():
    page = ledger.render([record(name) for name in NAMES])
    assert page.count("| holds as printed |") == len(NAMES)
    assert r"$\|x\|$" in page
    with pytest.raises(ValueError, match="no claim that checks Figure 4"):
        ledger.render([record(name) for name in NAMES[:-1]])
