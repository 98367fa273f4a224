import pytest

from relu_lit.datasets import read_table


@pytest.fixture
def file(tmp_path):
    def file(content):
        path = tmp_path / "t.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.fixture
def read(file):
    return lambda content, target="visits", **options: read_table(file(content), target, **options)
