import hashlib
import json
import signal
from importlib.metadata import version
from pathlib import Path

import nbformat
import pytest

from relu_lit.publish import run, site
from relu_lit.publish.errors import PublishError

STORED = Path(__file__).parent / "stored"


def test_a_run_leaves_everything_and_its_record_repeats_it(tiny, monkeypatch):
    Path("my data.txt").write_text("100")
    Path("given.yaml").write_text("scale: 9\nsizes: 1e2,10\ndata: my data.txt\nlabel: =A1\n")
    Path("random.py").write_text("raise SystemExit('the working folder must not be imported')")
    out = Path("new/{a} b")
    result = tiny("run", "tiny", "-p", "scale", "5e-1", "-f", "given.yaml", "--out", out)

    assert result.status == 0, result.err
    assert result.out.startswith("holds  Lemma 1 (as printed).")
    assert str(out / "tiny.html") in result.out
    assert (
        out / "figures/line.csv"
    ).read_text() == "label,n,height\n'=A1,10,105.0\n'=A1,100,150.0\n"
    assert (out / "figures/line.png").read_bytes().startswith(b"\x89PNG")
    assert (out / "figures/line.pdf").read_bytes().startswith(b"%PDF")
    assert nbformat.read(out / "tiny.ipynb", 4).cells[-1].outputs[-1].text == "[105.0, 150.0]\n"
    assert 'src="_static/tex-svg-full.js' in (out / "tiny.html").read_text()
    assert (out / "_static/tex-svg-full.js").is_file()

    record = tiny.record(out)
    data = str(Path("my data.txt").absolute())
    assert (record["format"], record["version"], record["chapter"]) == (
        "relu-lit record",
        1,
        "tiny",
    )
    given = {"scale": 0.5, "sizes": [10, 100], "label": "=A1", "data": data}
    assert record["parameters"] == {"seed": 0} | given
    assert record["file_sha256"] == {"data": hashlib.sha256(b"100").hexdigest()}
    assert record["packages"]["numpy"] == version("numpy")
    assert [claim["verdict"] for claim in record["verdicts"]] == ["holds"]

    monkeypatch.setattr(site, "render_page", lambda *arguments: None)
    monkeypatch.chdir(out)
    assert "differ" not in tiny("run", "tiny", "-f", "record.json", "--out", "again").err
    for name in ("line.csv", "line.png", "line.pdf"):
        assert Path("again/figures", name).read_bytes() == Path("figures", name).read_bytes()


def test_a_run_keeps_its_tables_and_prints_its_conclusion(tiny, plain_page):
    tiny.hook(
        0,
        "import pandas; from relu_lit.report import text\n"
        "chapter.save('kept', pandas.Series({'=A1': 2}, name='w').rename_axis('x').to_frame())\n"
        "chapter.conclude('**Best:** ' + text.escape('a*b_$c$') + ', with $R^2$ = 1.')",
    )
    lines = tiny("run", "tiny", "--out", "out").out.splitlines()
    assert lines[:3] == ["Best: a*b_$c$, with R² = 1.", "", "Verdicts  holds: 1"]
    assert Path("out/figures/kept.csv").read_bytes() == b"x,w\n'=A1,2\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tiyn", "no chapter 'tiyn'; did you mean tiny?"),
        ("tiny -p scal 1", "tiny has no parameter 'scal'; did you mean scale?"),
        ("tiny -p x 1", "it has seed, scale, sizes, label, data"),
        ("tiny -p seed 1.5", "seed must be a whole number from 0 to 99, got '1.5'"),
        ("tiny -p scale -2e1", "scale must be a number from -10 to 10, got '-2e1'"),
        ("tiny -p data absent.csv", "absent.csv"),
        ("tiny -f absent.yaml", "cannot read absent.yaml"),
        ("tiny -f wrong.yaml", "wrong.yaml: tiny has no parameter 'sead'"),
        ("tiny -p seed", "requires 2 arguments"),
        ("tiny --forse", "--force"),
        ("tiny --out wrong.yaml/deeper", "wrong.yaml is not a folder"),
        ("tiny --out=", "the path is empty"),
    ],
)
def test_a_bad_request_is_refused_before_a_kernel_starts(refused, arguments, message):
    Path("wrong.yaml").write_text("sead: 1")
    assert message in refused("run", "--out", "out", *arguments.split())


@pytest.mark.parametrize("name", ["record.json", "tiny.ipynb", "tiny.html", "figures", "_static"])
def test_what_is_in_the_way_needs_force(refused, name):
    Path(name).write_text("mine")
    assert f"{name} exists" in refused("run", "tiny", "--out", ".")


def test_force_replaces_an_earlier_run_and_nothing_else(tiny, plain_page):
    tiny.hook(1, "show = chapter.show\nchapter.show = lambda p, name, **k: show(p, 'old', **k)")
    Path("notes.txt").write_text("mine")
    assert tiny("run", "tiny", "-p", "seed", 1, "--out", ".").status == 0
    assert Path("figures/old.png").exists()
    Path("figures/mine.png").write_text("mine")

    result = tiny("run", "book/tiny.ipynb", "-p", "scale", "-5e-1", "--out", ".", "--force")
    assert result.out.startswith(r"hypotheses not met  Lemma 1 (as printed). $x \le 10$. Needs a")
    assert tiny.record(".")["parameters"]["scale"] == -0.5
    left = sorted(path.name for path in Path("figures").iterdir())
    assert left == ["line.csv", "line.pdf", "line.png", "mine.png"]
    assert Path("notes.txt").read_text() == "mine"


@pytest.fixture
def earlier(tiny):
    Path("out").mkdir()
    Path("out/record.json").write_text("an earlier result")
    return tiny.snapshot()


@pytest.mark.parametrize(
    ("code", "message", "traceback"),
    [
        (
            "raise ValueError('needs\\n9 TB')",
            "tiny stopped in cell 3: ValueError: needs 9 TB",
            False,
        ),
        ("chapter.claim('Lemma 2', 'No.', at_most(2, 1))", "ClaimFailed: Lemma 2 fails", False),
        ("os._exit(1)", "its kernel died", False),
        ("raise SystemExit", "tiny stopped in cell 3", True),
        ("1 / 0", "ZeroDivisionError", True),
    ],
)
def test_a_failed_run_says_why_and_harms_nothing(tiny, earlier, code, message, traceback):
    tiny.hook(0, code)
    result = tiny("run", "tiny", "--out", "out", "--force")
    _, *details, last = result.err.splitlines()
    assert (result.status, bool(details)) == (1, traceback)
    assert message in last
    assert tiny.snapshot() == earlier


def test_a_failed_page_harms_nothing(tiny, earlier, monkeypatch):
    def fail(*arguments):
        raise PublishError("no page")

    monkeypatch.setattr(site, "render_page", fail)
    assert tiny("run", "tiny", "--out", "out", "--force").status == 1
    assert tiny.snapshot() == earlier


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_kernel_and_harms_nothing(tiny, earlier, number):
    tiny.hook(0, "time.sleep(600)")
    process = tiny.launch("run", "tiny", "--out", "out", "--force")
    errors = tiny.signal_at(0, process, number)
    assert process.returncode == 130
    assert errors.split() == ["Running", "tiny", "relu-lit:", "interrupted"]
    assert tiny.snapshot() == earlier


def test_a_file_edited_during_the_run_is_not_recorded_as_unchanged(tiny):
    Path("data.txt").write_text("1")
    tiny.hook(0, "pathlib.Path(data).write_text('2')")
    result = tiny("run", "tiny", "-p", "data", "data.txt", "--out", "out")
    assert "changed during the run" in result.err
    assert not Path("out").exists()


def stored_record(**changes):
    record = json.loads(next(STORED.glob("sweep/points/*/record.json")).read_text())
    Path("record.json").write_text(json.dumps(record | changes))
    return Path("record.json")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "format version 2, and this release reads up to 1; upgrade"),
        ({"chapter": "landscape"}, "records a run of landscape, not of tiny"),
        ({"parameters": None}, "damaged"),
        ({"format": "relu-lit sweep"}, "is not a relu-lit record"),
    ],
)
def test_an_unusable_record_is_refused(refused, changes, message):
    assert message in refused("run", "tiny", "-f", stored_record(**changes), "--out", "out")


def test_a_record_notices_what_has_changed(tiny, capsys):
    Path("data.txt").write_text("new")
    record = stored_record(
        parameters={"data": "data.txt"}, file_sha256={"data": "0"}, packages={"numpy": "1.0"}
    )
    with pytest.raises(PublishError, match=r"data\.txt has changed since this run"):
        run.request("tiny", {}, [record])
    assert f"numpy 1.0 is now {version('numpy')}" in capsys.readouterr().err
    job = run.request("tiny", {"data": "data.txt"}, [record])
    assert job.hashes == {"data": hashlib.sha256(b"new").hexdigest()}


def test_the_defaults_count_towards_an_impossible_request():
    with pytest.raises(ValueError, match=r"runs = \d+ and a Gaussian sample of 100000000"):
        run.request("well_specified", {"d": "1e5", "sizes": "1e8"})


def test_a_record_of_format_1_still_opens():
    job = run.request("landscape", {}, [STORED / "record.json"])
    assert job.parameters == {"seed": 1, "d": 10, "exponent": 2.0, "points": 2000}


@pytest.mark.parametrize(
    ("words", "hint"), [(["scale=2"], "Write -p scale 2,"), (["scale", "1", "2"], "as one word")]
)
def test_a_slip_with_p_gets_a_hint(tiny, words, hint):
    result = tiny("run", "tiny", "-p", *words, "--out", "out")
    assert result.status == 2
    assert hint in result.err
