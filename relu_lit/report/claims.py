"""A statement of the paper, or of ours, with a computed verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, Literal

import numpy as np

from relu_lit.report.comparisons import Comparison

HOLDS, FAILS, NOT_MET = "holds", "fails", "hypotheses not met"

Form = Literal["printed", "hypothesis", "corrected", "sharpened", "ours", "counterexample"]
FORMS: dict[str, str] = {
    "printed": "as printed",
    "hypothesis": "with a hypothesis that we add",
    "corrected": "as we correct it",
    "sharpened": "as we sharpen it",
    "ours": "ours",
    "counterexample": "as printed, on a counterexample",
}


class ClaimFailed(AssertionError):
    """A claim failed, or a declared counterexample did not."""


@dataclass(frozen=True)
class Claim:
    """``about`` lists the paper's numbers. Each hypothesis is a truth value, or one a case."""

    about: tuple[str, ...]
    statement: str
    comparison: Comparison
    form: Form = "printed"
    hypotheses: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.form not in FORMS:
            raise ValueError(f"form must be one of {', '.join(FORMS)}, got {self.form!r}")

    @cached_property
    def _outcome(self) -> tuple[str, str]:
        where = reduce(np.logical_and, self.hypotheses.values(), np.True_)
        cases, holds, evidence = self.comparison.judge(where)
        if cases:
            return HOLDS if holds else FAILS, evidence
        unmet = [name for name, met in self.hypotheses.items() if not np.all(met)]
        return NOT_MET, "Needs " + ("; ".join(unmet) or "at least one case")

    @property
    def verdict(self) -> str:
        return self._outcome[0]

    @property
    def evidence(self) -> str:
        return self._outcome[1]

    @property
    def expected(self) -> bool:
        return self.verdict != (HOLDS if self.form == "counterexample" else FAILS)

    def record(self) -> dict[str, Any]:
        """What the ledger and a run's record keep."""
        return {
            "about": list(self.about),
            "statement": self.statement,
            "form": self.form,
            "hypotheses": list(self.hypotheses),
            "verdict": self.verdict,
            "evidence": self.evidence,
        }

    def markdown(self) -> str:
        mark = {HOLDS: "✓", FAILS: "✗", NOT_MET: "○"}[self.verdict]
        title = f"{mark} {', '.join(self.about)} ({FORMS[self.form]}): {self.verdict}."
        return f"**{title}** {self.statement}\\\n*{self.evidence}.*"
