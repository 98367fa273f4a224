"""Compiled code on disk is never stale, and is never needed."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numba
import pytest

import relu_lit as rl
from relu_lit import _jit

PACKAGE = Path(rl.__file__).parent
CALLEE = "from toy._jit import jit\n\n@jit()\ndef constant():\n    return {}\n"
CALLER = "from toy._jit import jit\nfrom toy._engine.simd import constant\n\n"
CALLER += "@jit()\ndef kernel():\n    return constant()\n"


@pytest.fixture
def session(tmp_path, monkeypatch):
    """Imports a toy package afresh. Gives its kernel's value, and whether that came from disk."""
    (tmp_path / "toy/_engine").mkdir(parents=True)
    shutil.copy(_jit.__file__, tmp_path / "toy")
    (tmp_path / "toy/_engine/simd.py").write_text(CALLEE.format(1), encoding="utf-8")
    (tmp_path / "toy/_engine/dense.py").write_text(CALLER, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def run():
        try:
            kernel = importlib.import_module("toy._engine.dense").kernel
            return kernel(), bool(kernel.stats.cache_hits)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
                del sys.modules[name]

    assert [run(), run()] == [(1, False), (1, True)]
    return run


def test_an_edit_to_a_callee_is_seen_even_with_its_old_size_and_date(session, tmp_path):
    callee = tmp_path / "toy/_engine/simd.py"
    before = callee.stat()
    callee.write_text(CALLEE.format(2), encoding="utf-8")
    os.utime(callee, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [session(), session()] == [(2, False), (2, True)]


@pytest.mark.parametrize("suffix", ["nbc", "nbi"])
@pytest.mark.parametrize("kept", [0, 0.5], ids=["empty", "cut short"])
def test_a_damaged_file_is_replaced(session, tmp_path, suffix, kept):
    for path in tmp_path.rglob(f"*.{suffix}"):
        os.truncate(path, int(kept * path.stat().st_size))
    assert [session(), session()] == [(1, False), (1, True)]


def test_every_file_whose_compiled_code_another_imports_is_watched(tmp_path, monkeypatch):
    importlib.import_module("relu_lit.estimator")
    shared = {
        Path(value.py_func.__code__.co_filename).relative_to(PACKAGE)
        for name, module in list(sys.modules.items())
        if name.startswith("relu_lit.")
        for value in vars(module).values()
        if isinstance(value, numba.core.dispatcher.Dispatcher) and value.__module__ != name
    }
    assert Path("algorithms.py") in shared
    monkeypatch.setattr(_jit, "__file__", str(tmp_path / "_jit.py"))
    for path in {Path("_engine/simd.py"), *shared}:
        before = _jit._digest()
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_bytes(b"edited")
        assert _jit._digest() != before, path


UNCACHED = """
import sys, relu_lit as rl
assert rl.__file__.startswith(sys.argv[1])
print(rl.simulate(rl.Problem(rl.Gaussian([0.8, 0.2]), [1, -1], 0.1), [1, 1], 99, 0.1).mean().item())
"""


def test_works_with_nowhere_to_write_on_a_plain_processor(tmp_path):
    package, home = tmp_path / "relu_lit", tmp_path / "home"
    shutil.copytree(PACKAGE, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file where a folder should be stops everyone.
    for path in [home, *{source.parent / "__pycache__" for source in package.rglob("*.py")}]:
        path.touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-W", "error", "-c", UNCACHED, str(package)]
    result = subprocess.run(
        command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8"
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert not list(tmp_path.rglob("*.nbi"))
    expected = rl.simulate(rl.Problem(rl.Gaussian([0.8, 0.2]), [1, -1], 0.1), [1, 1], 99, 0.1)
    assert float(result.stdout) == pytest.approx(expected.mean().item(), rel=1e-10)
