"""Writes cases for code that only a GPU has: kernels.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
from graph import Graph

# The longest takes three dispatches.
LENGTH = (37, 1, 513)


def integer_power(g):
    """Roots of perfect powers, and results past the 24 bits of a float32, must be exact."""
    pairs = np.array([(16, 0.5), (81, 0.75), (3, 19), (-3, 5), (7, 0), (5, 2.5), (2, -1), (0, 2)])
    x = g.input(len(pairs), make=lambda _: pairs[:, 0], dtype=np.int32)
    return g.Pow(x, g.input(len(pairs), make=lambda _: pairs[:, 1]))


def double_power(g):
    values = [0.0, 1.0, -1.0, 0.3, 2.0, -2.0, -2.5, 3.0, np.inf, -np.inf, np.nan]
    x = g.input(len(values), 1, make=lambda _: np.c_[values], dtype=np.float64)
    return g.Pow(x, g.input(len(values), make=lambda _: values, dtype=np.float64))


def recurrent(g, kind, gates):
    weights = [g.weight(2, gates * 21, depth, fan_in=depth) for depth in (8, 21)]
    operands = g.input(LENGTH, 2, 8), *weights
    return g.node(kind, *operands, hidden_size=21, direction="bidirectional", results=2)


def wide_window(g):
    """Enough points for long runs, in rows that the runs do not divide."""
    return g.conv(g.depthwise(g.conv(g.input(6, 3, (60, 7, 9), 61), 130, 1), 5), 2, 1)


CASES = {
    "wide-window": wide_window,
    "integer-power": integer_power,
    "double-power": double_power,
    "lstm": lambda g: recurrent(g, "LSTM", 4),
    "gru": lambda g: recurrent(g, "GRU", 3),
}

for name, build in CASES.items():
    graph = Graph(name)
    graph.write(Path(sys.argv[1]), build(graph))
