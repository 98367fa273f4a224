"""Speed and memory, measured by ``python -m benchmarks``."""
