import warnings
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
from IPython.core.compilerop import CachingCompiler

from relu_lit.report import Chapter
from relu_lit.report import chapter as chapter_module
from relu_lit.report.claims import ClaimFailed
from relu_lit.simulation import DivergenceWarning
from relu_lit.theory.prediction import PredictionWarning
from tests.chapters import dependencies

BOOK = Path(__file__).parents[2] / "book"


@pytest.fixture
def run_chapter(monkeypatch):
    """Runs a chapter's cells in this process, which is far quicker than a kernel for each case.

    Returns its claims and its text. ``keep_going`` collects failures too, and ``edit`` changes each
    cell's code. Two options leave out the cells that a test does not need: ``varying`` names the
    parameters whose effect it tests, and ``about`` the claims that it looks at.
    """
    shown = []
    monkeypatch.setattr(chapter_module, "display", lambda data, **_: shown.append(data))

    def run(name, *, keep_going=False, draw=False, edit=str, varying=(), about=(), **parameters):
        notebook = nbformat.read(BOOK / f"{name}.ipynb", 4)
        stored = [cell for cell in notebook.cells if cell.cell_type == "code"]
        cells = [edit(cell.source) for cell in stored]
        if varying or about:
            wanted = dependencies.reached_by(varying, cells)
            assert wanted - dependencies.SET_UP or not varying, f"{varying} reach no cell"
            for headline in about:
                making_it = dependencies.making_claim(headline, stored)
                assert making_it, f"{name} has no claim about {headline}"
                wanted |= making_it
            cells = dependencies.with_their_inputs(wanted, cells)

        shown.clear()
        with monkeypatch.context() as patch, warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", DivergenceWarning)
            warnings.simplefilter("ignore", PredictionWarning)
            warnings.simplefilter("ignore", ResourceWarning)  # from other tests' garbage
            patch.setattr(chapter_module, "picture", laid_out if draw else lambda *_: ({}, {}))
            for method in ("claim", "check") if keep_going else ():
                patch.setattr(Chapter, method, tolerant(getattr(Chapter, method)))
            namespace = {}
            execute(cells[0], namespace)
            namespace |= {key: value for key, value in parameters.items() if key in namespace}
            for code in cells[1:]:
                execute(code, namespace)
        text = "\n".join(output.get("text/markdown", "") for output in shown)
        return namespace["chapter"].claims, text

    return run


def execute(code, namespace):
    exec(compile(code, CachingCompiler().cache(code), "exec"), namespace)


def laid_out(plot, name, alt):
    plot.figure.draw_without_rendering()
    return {}, {}


def tolerant(claim):
    def claim_without_stopping(*arguments, **options):
        with suppress(ClaimFailed):
            claim(*arguments, **options)

    return claim_without_stopping
