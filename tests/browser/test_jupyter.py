"""A download in a plain JupyterLab, and a chapter in the one that `make lab` installs."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

import relu_lit as rl
from relu_lit.publish import SLOW_OPTIONAL_MODULE, handout, notebooks, source
from relu_lit.report import chapter, text

pytestmark = pytest.mark.slow

pytest.importorskip("jupyterlab")
expect = pytest.importorskip("playwright.sync_api").expect

START_LAB = f"""import sys
sys.modules[{SLOW_OPTIONAL_MODULE!r}] = None
from jupyterlab.labapp import main
main()"""
HOMES = "CONFIG", "DATA", "RUNTIME"
OPTIONS = (
    *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
    *("--LabApp.extension_manager=readonly", "--LabApp.news_url=None"),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
)
PROSE = """\
# A lesson

```{prf:lemma} 4.2 (a name)
:nonumber:
It says $x^2$.
```"""
SOLVED = ":::{admonition} Solution\n:class: dropdown\n\nA derived secret.\n:::"
FIGURE = """\
from relu_lit.report import Chapter, Curve, live
panel = live.Panel([Curve("line", [1, 2], [1, 2])], "x", "y")
plot = live.figure(lambda c: ([panel], f"It is {c}."), c=live.Slider("c", [1, 2], 2))"""
SHOW = """
chapter = Chapter("mine", globals())
chapter.show(plot, "line", caption="A line.", alt="A line")"""
ANSWER = "A computed secret, $y^2$."


@pytest.fixture
def download(monkeypatch):
    """The notebook, with the outputs that a session in Jupyter would have saved."""
    namespace = {}
    exec(FIGURE, namespace)
    monkeypatch.setattr(chapter, "in_live_notebook", lambda: True)
    picture, _ = chapter.picture(namespace["plot"], "line", "A line")
    answer = {"text/markdown": text.folded("Solution", ANSWER)}
    cells = [
        new_markdown_cell("---\nnumbering: false\n---", metadata={"tags": ["remove-cell"]}),
        new_markdown_cell(PROSE),
        new_code_cell(FIGURE + SHOW, outputs=[new_output("display_data", picture)]),
        new_markdown_cell(SOLVED, metadata={"tags": ["hide-cell"]}),
        new_code_cell(
            f"step = 1\nchapter.solution({ANSWER!r})",
            outputs=[new_output("display_data", answer)],
            metadata={"tags": ["hide-cell"]},
        ),
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return handout.portable_bytes(handout.without_myst(notebook))


@pytest.fixture
def open_lab(browser, tmp_path):
    """Starts JupyterLab without the given extensions, and opens mine.ipynb in ``tmp_path``."""
    with ExitStack() as stack:

        def opened(*disabled):
            settings = tmp_path / "CONFIG/labconfig/page_config.json"
            settings.parent.mkdir(parents=True)
            settings.write_text(json.dumps({"disabledExtensions": dict.fromkeys(disabled, True)}))
            homes = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in HOMES}
            command = [sys.executable, "-c", START_LAB, *OPTIONS]
            server = subprocess.Popen(
                command, cwd=tmp_path, env=os.environ | homes, stderr=subprocess.PIPE, text=True
            )
            stack.enter_context(server)
            stack.callback(server.kill)  # A polite stop can hang while a kernel starts.
            lines = (re.search(r"(http://127\S+/)lab(\?token=\w+)", line) for line in server.stderr)
            address, token = next(filter(None, lines)).groups()

            page = stack.enter_context(browser.new_page(viewport={"width": 1200, "height": 5000}))
            page.set_default_timeout(180_000)
            page.route(lambda url: not url.startswith(address), lambda out: out.abort())
            page.goto(f"{address}lab/tree/mine.ipynb{token}")
            return page

        yield opened


def run_all(lab):
    lab.get_by_text("Python 3 (ipykernel) | Idle").wait_for()
    lab.get_by_role("menuitem", name="Run", exact=True).click()
    lab.locator(".lm-Menu [data-command='runmenu:run-all']").click()


def assert_the_solutions_are_closed(page):
    solution = page.locator(".jp-OutputArea details", has_text="Solution")
    solution.wait_for()
    shown = page.locator(".jp-Notebook").inner_text()
    assert not re.search(r"secret|numbering|\{prf:|:::", shown), shown
    solution.locator("summary").click()
    solution.locator("mjx-container").wait_for()


def test_a_download_reads_well_before_and_after_it_is_trusted(open_lab, download, tmp_path):
    (tmp_path / "mine.ipynb").write_bytes(download)
    lab = open_lab("jupyterlab-myst")
    still = lab.locator(".jp-OutputArea img")
    still.wait_for()
    assert still.evaluate("image => image.decode().then(() => image.naturalWidth)") > 0
    assert lab.locator(".live").count() == 0
    expect(lab.get_by_text("Shown for c = 2. It is 2.")).to_be_visible()
    lab.locator("blockquote", has_text="Lemma 4.2 (a name)").locator("mjx-container").wait_for()
    assert_the_solutions_are_closed(lab)

    run_all(lab)
    lab.get_by_role("slider").wait_for()
    lab.get_by_role("slider").press("ArrowLeft")
    expect(lab.locator(".readout")).to_have_text("It is 1.")
    expect(lab.locator(".live")).to_be_visible()
    assert_the_solutions_are_closed(lab)


def part_of_a_chapter():
    notebook = notebooks.read_notebook(source.source_root() / "book/landscape.ipynb")
    wanted = (
        "numbering:",
        "parameters_cell()",
        "Chapter(",
        "{prf:lemma} 4.2",
        "live.figure",
        "} Solution",
    )
    notebook.cells = [cell for cell in notebook.cells if any(w in cell.source for w in wanted)]
    problem = notebooks.read_notebook(source.source_root() / "book/problem.ipynb").cells
    cited = next(cell for cell in problem if r"\tag{SGD}" in cell.source)
    table = r"""import pandas as pd
chapter.table(pd.DataFrame({r"$\gamma_0$": [1.0]}))
chapter.solution("A secret.")"""
    notebook.cells += [new_markdown_cell(cited.source), new_code_cell(table)]
    return notebook


def test_a_chapter_reads_as_on_the_site(open_lab, tmp_path):
    pytest.importorskip("jupyterlab_myst", reason="`make lab` installs it")
    handout.copy(part_of_a_chapter(), tmp_path / "mine.ipynb")
    page = open_lab()
    page.locator(".myst aside, .myst details", has_text="Lemma").locator(".katex").first.wait_for()
    run_all(page)
    page.locator("th .katex, th mjx-container").first.wait_for()

    prose = "\n".join(page.locator(".myst").all_inner_texts())
    assert "Kakade et al., 2011" in prose and "kakade2011" not in prose and "{prf:" not in prose
    assert "(1)" not in prose  # beside our own tags
    assert "The neurons differ only at" not in prose
    assert page.locator("details").get_by_text("A secret.").is_hidden()
    page.get_by_text("Solution", exact=True).last.click()
    page.locator("details[open]").get_by_text("A secret.").wait_for()

    page.get_by_role("slider", name="first weight").press("End")
    risk = rl.Problem(rl.Gaussian([0.8, 0.2]), [1.0, -1.0]).excess_risk([1.75, 0.5])
    assert f"{risk / 0.9:.3f}" in page.locator(".readout").inner_text()
    assert page.locator("figure td").last.text_content() == f"{risk:.4g}"
