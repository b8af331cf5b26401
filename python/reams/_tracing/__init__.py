"""Runs a user's function on traced values, which record its operations in a graph."""

from . import functions, ufuncs  # noqa: F401 (they give traced values NumPy's functions)
