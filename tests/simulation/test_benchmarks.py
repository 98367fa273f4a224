import pytest

from benchmarks import __main__ as command
from benchmarks import baselines, comparison


@pytest.mark.parametrize(
    ("name", "baseline"),
    [("Gaussian", baselines.gaussian_numba), ("Bernoulli", baselines.bernoulli_numpy)],
)
def test_the_check_of_agreement_tells_the_algorithms_apart(monkeypatch, name, baseline):
    assert comparison.gap(name, baseline) < comparison.LARGEST_GAP
    monkeypatch.setattr(baselines, "LEAK", 1 - baselines.LEAK)
    assert comparison.gap(name, baseline) > comparison.LARGEST_GAP


def test_writing_replaces_only_the_tables(monkeypatch, tmp_path):
    text, page = command.PAGE.read_text(encoding="utf-8"), tmp_path / "page.md"
    page.write_text(text, encoding="utf-8")
    monkeypatch.setattr(command, "PAGE", page)
    command.write_page("new tables\n")
    before, tables, after = page.read_text(encoding="utf-8").partition("\nnew tables\n\n")
    assert tables and before.endswith(command.BEGIN) and after.startswith(command.END)
    assert text.startswith(before) and text.endswith(after)
