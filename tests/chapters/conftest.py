from pathlib import Path

import pytest

BOOK = Path(__file__).parents[2] / "book"


@pytest.fixture
def run_chapter(run_notebook):
    return lambda name, **options: run_notebook(BOOK / f"{name}.ipynb", **options)
