"""Reading your own tables and vectors from CSV, TXT, NPY and NPZ files."""

from relu_lit.datasets._vector import read_vector

__all__ = ["read_vector"]
