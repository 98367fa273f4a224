"""Reading your own tables and vectors from CSV, TXT, NPY and NPZ files, or a DataFrame."""

from relu_lit.datasets._table import Table, rand_health, read_table
from relu_lit.datasets._vector import read_vector

__all__ = ["Table", "rand_health", "read_table", "read_vector"]
