"""The cores and memory that this process may use, a container's limits included."""

import math
import os
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")


def _limit(*names: str) -> list[int]:
    """The numbers in these control-group files; none where they are absent or set no limit."""
    try:
        numbers = [int(word) for name in names for word in (CGROUP / name).read_text().split()]
    except (OSError, ValueError):
        return []
    return numbers if all(number > 0 for number in numbers) else []


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = _limit("cpu.max") or _limit("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return min(cores or 1, math.ceil(quota[0] / quota[1])) if quota else cores or 1


def available_bytes() -> int:
    limits = _limit("memory.max") or _limit("memory/memory.limit_in_bytes")
    return min([int(psutil.virtual_memory().available), *limits])
