"""The page for contributors stays true."""

import re

from relu_lit.publish import source

ROOT = source.source_root()
PAGE = (ROOT / "book/reference/contributing.md").read_text(encoding="utf-8")


def test_its_examples_hold_in_the_chapter_that_it_names():
    cells = [cell for cell in source.read_chapter("landscape").cells if cell.cell_type == "code"]
    examples = re.findall(r"```python\n(.*?)```", PAGE, flags=re.DOTALL)
    namespace = {}
    for code in [cells[0].source, cells[1].source, *examples]:
        exec(code, namespace)
    assert [claim.verdict for claim in namespace["chapter"].claims] == ["holds", "holds"]


def test_the_files_and_targets_that_it_names_exist():
    paths = re.findall(r"`([a-z_./]+(?:\.py|\.yml|\.ipynb|/))`", PAGE)
    targets = re.findall(r"`make (\w+)`", PAGE)
    assert paths and targets
    assert [
        p for p in paths if not (ROOT / p).exists() and not (ROOT / "relu_lit" / p).exists()
    ] == []
    assert set(targets) <= set(
        re.findall(r"^(\w+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    )
