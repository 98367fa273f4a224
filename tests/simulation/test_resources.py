import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import relu_lit as rl
from relu_lit import _parallel, _resources, schedules
from relu_lit.simulation import iterates


def wide(law, d):
    return rl.Problem(law(rl.power_law(d, 1.0)), np.ones(d), 0.1)


@pytest.mark.parametrize(
    ("function", "change", "message"),
    [
        (rl.simulate, {"runs": 10**15}, r"about 4\.8e\+07 GB .* runs = 1000000000000000"),
        (iterates, {"runs": 10**12}, r"about 4\.8e\+07 GB .* d = 1000"),
        (rl.simulate, {"sizes": 10**12, "schedule": schedules.cosine}, r"needs 8e\+03 GB"),
        (rl.simulate, {"sizes": 10**8, "schedule": schedules.cosine}, "a schedule function of"),
    ],
)
def test_an_impossible_request_is_refused_with_its_size(monkeypatch, function, change, message):
    monkeypatch.setattr(_resources, "available_bytes", lambda: 10**9)
    arguments = {"sizes": 10, "stepsizes": 0.1} | change
    with pytest.raises(ValueError, match=message):
        function(wide(rl.Gaussian, 1000), rl.RandomStart(), **arguments)


@pytest.mark.parametrize(
    ("function", "d", "options"),
    [
        (rl.simulate, 300_000, {}),
        (rl.simulate, 200_000, {"sizes": [1, 2, 3, 4, 5, 6], "average": True}),
        (iterates, 100_000, {"runs": 8}),
        (rl.simulate, 1, {"sizes": 3_000_000, "schedule": schedules.cosine, "runs": 1}),
    ],
)
def test_a_request_is_refused_with_less_memory_than_it_takes(
    monkeypatch, law, function, d, options
):
    problem = wide(law, d)
    options = {"sizes": 8, "stepsizes": np.arange(1, 8) / 20, "runs": 2, "workers": 1} | options
    rl.simulate(wide(law, 1), [0.0], 1, 0.1)  # compiling is no part of the estimate
    tracemalloc.start()
    try:
        function(problem, rl.RandomStart(), **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    monkeypatch.setattr(_resources, "available_bytes", lambda: peak)
    with pytest.raises(ValueError, match="GB of memory"):
        function(problem, rl.RandomStart(), **options)


def test_scarce_memory_means_fewer_threads(monkeypatch):
    granted = []

    def run_here(study, results, workers):
        granted.append(workers)
        results[:] = 0

    monkeypatch.setattr(_parallel, "run_here", run_here)
    for available in 3 * 10**8, 10**11:
        monkeypatch.setattr(_resources, "available_bytes", lambda amount=available: amount)
        rl.simulate(wide(rl.Bernoulli, 10**6), rl.RandomStart(), 10, 0.1, workers=8)
    assert granted == [1, 8]


@pytest.mark.parametrize(
    ("files", "cores", "memory"),
    [
        ({}, 16, None),
        ({"cpu.max": "max 100000", "memory.max": "max"}, 16, None),
        ({"cpu.max": "150000 100000", "memory.max": "4096"}, 2, 4096),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 16, None),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1, None),
        ({"memory/memory.limit_in_bytes": "8192"}, 16, 8192),
    ],
)
def test_limits_of_a_container_are_honoured(monkeypatch, tmp_path, files, cores, memory):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(_resources, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16), raising=False)
    assert _resources.available_cores() == cores
    found = _resources.available_bytes()
    assert found == memory if memory else found > 10**7


UNCACHED = """
import sys, relu_lit as rl
assert rl.__file__.startswith(sys.argv[1])
assert not {"matplotlib", "papermill", "sklearn", "dask", "distributed"} & set(sys.modules)
rl.simulate(rl.Problem(rl.Gaussian([1]), [1]), [0], 9, 0.1)
assert "dask.array" not in sys.modules
for law in rl.Gaussian, rl.Bernoulli:
    print(rl.simulate(rl.Problem(law([0.8, 0.2]), [1, -1], 0.1), [1, 1], 99, 0.1).mean().item())
print(rl.train([[1.0]], [1.0], [0.0], 0.5).item())
"""


def test_works_with_nowhere_to_write_on_a_plain_processor(tmp_path):
    package, home = tmp_path / "relu_lit", tmp_path / "home"
    shutil.copytree(Path(rl.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not stop root, but a file where a folder should be stops everyone.
    for path in [home, *{source.parent / "__pycache__" for source in package.rglob("*.py")}]:
        path.touch()
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CPU_NAME": "generic"}
    command = [sys.executable, "-W", "error", "-c", UNCACHED, str(package)]
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    assert not list(tmp_path.rglob("*.nbi"))
    problems = [rl.Problem(law([0.8, 0.2]), [1, -1], 0.1) for law in (rl.Gaussian, rl.Bernoulli)]
    expected = [rl.simulate(problem, [1, 1], 99, 0.1).mean().item() for problem in problems]
    assert list(map(float, result.stdout.split())) == pytest.approx([*expected, 0.5], rel=1e-10)
