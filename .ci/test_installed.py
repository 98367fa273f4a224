"""The package as a user gets it: installed into a new environment, and run in an empty folder.

`make test-install` runs this. It needs a package index, so `make test` leaves it out.
"""

import csv
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).resolve().parents[1]
CHAPTERS = sorted(path.stem for path in CHECKOUT.glob("book/*.ipynb"))


def call(*command, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        [str(word) for word in command], env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def install(programs, *arguments):
    call(programs / "pip", "install", "-c", CHECKOUT / "requirements.txt", *arguments)


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """The source archive, and the wheel that is built from it."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--outdir", folder, CHECKOUT)
    return folder


@pytest.fixture(scope="module")
def programs(dist, tmp_path_factory):
    """Of an environment that has the wheel and no extra, so an undeclared import fails."""
    folder = tmp_path_factory.mktemp("environment")
    call(sys.executable, "-m", "venv", folder)
    install(folder / "bin", next(dist.glob("*.whl")))
    return folder / "bin"


@pytest.fixture
def relu_lit(programs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda line, **options: call(programs / "relu-lit", *line.split(), **options)


def record(folder):
    return json.loads(Path(folder, "record.json").read_text())


def test_list(relu_lit):
    headings = [line for line in relu_lit("list").splitlines() if line[:1].strip()]
    assert sorted(heading.split(":")[0] for heading in headings) == CHAPTERS


def test_run_and_repeat(relu_lit):
    assert "holds" in relu_lit("run landscape -p seed 1 -p points 1e2 --out first")
    assert "_static/tex-svg-full.js" in Path("first/landscape.html").read_text()
    assert Path("first/_static/tex-svg-full.js").is_file()
    relu_lit("run landscape -f first/record.json --out second")
    assert record("second")["parameters"]["points"] == 100
    assert record("second")["verdicts"] == record("first")["verdicts"]
    for name in record("first")["figures"]:
        first, second = (Path(run, "figures", f"{name}.csv") for run in ("first", "second"))
        assert first.read_bytes() == second.read_bytes()


def test_your_own_table(relu_lit):
    rows = [(n % 17 - 8, n % 5 - 2) for n in range(400)]
    Path("mine.csv").write_text("a;b;Y\n" + "".join(f"{a};{b};{max(a + b, 0)}\n" for a, b in rows))
    relu_lit("run your_data -p data mine.csv -p target y --out mine")
    assert list(record("mine")["file_sha256"]) == ["data"]
    assert "mine.csv" in Path("mine/your_data.html").read_text()


def test_sweep(relu_lit):
    Path("grid.yaml").write_text("d: [2, 3]\npoints: 50\n")
    relu_lit("sweep landscape grid.yaml --out study")
    points = csv.DictReader(Path("study/points.csv").read_text().splitlines())
    assert [(row["d"], row["status"]) for row in points] == [("2", "finished"), ("3", "finished")]


def test_what_an_installed_package_cannot_do_is_explained(relu_lit):
    Path("grid.yaml").write_text("d: 2\n")
    assert "extra 'dask'" in relu_lit(
        "sweep landscape grid.yaml --out a --dask 127.0.0.1", status=1
    )
    assert "extra 'pdf'" in relu_lit("build --pdf", status=1)
    assert "needs a checkout" in relu_lit("refresh", status=1)


def test_build(relu_lit):
    relu_lit("build")
    assert [path.name for path in Path().iterdir()] == ["_build"]
    assert Path("_build/html/index.html").is_file()
    for chapter in CHAPTERS:
        assert "✓" in Path(f"_build/html/book/{chapter}.html").read_text(encoding="utf-8")


def test_install_from_a_git_url(relu_lit, programs, dist, tmp_path_factory):
    """The repository is made from the source archive, so uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    (repository,) = folder.iterdir()
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    call(*git, "init")
    call(*git, "add", ".")
    call(*git, "commit", "--no-gpg-sign", "--no-verify", "-m", "Test")
    call(programs / "pip", "uninstall", "--yes", "relu-lit")
    install(programs, f"git+{repository.as_uri()}")

    relu_lit("run landscape -p points 50 --out mine")
    assert Path("mine/landscape.html").is_file()
