"""``list``, ``refresh`` and ``build``, and the plain tools beside them."""

import json
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from relu_lit.publish import build, cli, console, site, source


def python(*arguments):
    return subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)


def test_list_shows_default_meaning_and_range(tiny):
    lines = [line.strip() for line in tiny("list").out.splitlines()]
    assert lines[0] == "tiny: A tiny chapter"
    assert lines[4:7] == ["scale = 2.0", "the slope, γ", "takes a number from -10 to 10"]
    assert lines[10:12] == ['label = "line #1"', "its name"]


@pytest.mark.parametrize(
    ("terminal", "setting", "shown"), [(True, "", True), (True, "0", False), (False, "", False)]
)
def test_progress_shows_only_on_a_terminal(capsys, monkeypatch, terminal, setting, shown):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("RELU_LIT_PROGRESS", setting)
    with console.progress("tiny", 4, "cells"):
        assert ("0/4 cells" in capsys.readouterr().err) == shown


def test_refresh_is_byte_stable_and_lets_nbval_see_a_changed_number(tiny, monkeypatch):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # meant for the outer pytest
    assert tiny("refresh").out == "tiny: updated\n"
    stored = tiny.path.read_text()
    assert tiny("refresh", "tiny").out == "tiny: unchanged\n"
    assert tiny.path.read_text() == stored
    assert "[2.0, 4.0]" in stored
    for trace in ("image/png", '"relu_lit"', "papermill", "iopub", sys.version.split()[0]):
        assert trace not in stored

    nbval = ("pytest", "--nbval", "--nbval-current-env", "-p", "no:cacheprovider", tiny.path)
    assert "4 passed" in python(*nbval).stdout
    tiny.hook(0, "scale *= 1.001")
    assert "1 failed, 3 passed" in python(*nbval).stdout


def test_refresh_never_loses_an_edit(tiny):
    tiny.hook(0, f"pathlib.Path({str(tiny.path)!r}).write_text('edited')")
    assert "was edited while it ran" in tiny("refresh").err
    assert tiny.path.read_text() == "edited"


def test_the_users_jupyter_set_up_does_not_reach_the_kernel(tiny, monkeypatch):
    stale = {"argv": ["false", "{connection_file}"], "display_name": "Old", "language": "python"}
    files = {
        "kernels/python3/kernel.json": json.dumps(stale),
        "profile_default/startup/noisy.py": "print = None",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    monkeypatch.setenv("JUPYTER_PATH", str(Path.cwd()))
    monkeypatch.setenv("IPYTHONDIR", str(Path.cwd()))
    assert tiny("refresh").status == 0


def test_plain_papermill_gets_the_same_conversion_and_checks(tiny):
    papermill = ("papermill", tiny.path, "out.ipynb")
    assert python(*papermill, "-p", "sizes", "1e2,10", "-y", "scale: 5e-1").returncode == 0
    assert nbformat.read("out.ipynb", 4).cells[-1].outputs[-1].text == "[5.0, 50.0]\n"
    misspelled = python(*papermill, "-p", "scael", "1")
    assert misspelled.returncode == 1
    assert "did you mean scale?" in misspelled.stderr


def test_build_publishes_every_chapter_as_executed(tiny, monkeypatch):
    def publish(executed, out, seconds):
        assert list(executed) == list(seconds) == ["first", "second"]
        assert all("image/png" in path.read_text() for path in executed.values())
        assert min(seconds.values()) > 0
        return out / "html"

    monkeypatch.setattr(source, "CHAPTERS", ("first", "second"))
    monkeypatch.setattr(site, "build_site", publish)
    assert tiny("build").out == f"{Path('_build/html/index.html')}\n"


def test_a_raising_cell_fails_the_build_and_stops_the_other_chapters(tiny, monkeypatch):
    monkeypatch.setattr(source, "CHAPTERS", ("first", "second"))
    monkeypatch.setattr(build, "available_cores", lambda: 2)
    tiny.hook(0, "(hooks / 'taken').touch(exist_ok=False); time.sleep(3600)")
    result = tiny("build")
    assert result.status == 1
    assert "Traceback" in result.err
    assert "stopped in cell 3: FileExistsError" in result.err.splitlines()[-1]
    assert tiny.snapshot() == {}


def test_build_keeps_someone_elses_site(refused):
    Path("html").mkdir()
    Path("html/index.html").write_text("mine")
    assert "in the way" in refused("build", "--out", ".")


@pytest.mark.parametrize("name", cli.commands.commands)
def test_the_manual_has_every_command_and_option(name):
    manual = (source.source_root() / "book/reference/command_line.md").read_text(encoding="utf-8")
    section = manual.split(f"## `relu-lit {name}`")[1].split("\n## ")[0]
    for parameter in cli.commands.commands[name].params:
        assert all(f"`{flag}" in section for flag in parameter.opts if flag.startswith("-"))
