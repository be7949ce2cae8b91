"""Writes layers that weights rounded to the nearest fp16 get wrong: rounding.py FOLDER.

Their inputs are small integers, which fp16 holds exactly.
"""

import sys
from pathlib import Path

import numpy as np
from graph import Graph

STEP = 2**-10
ROWS, CHANNELS = (24, 9, 40), 16


def drift(g):
    """Weights near 1 and -1 that all round down, on inputs with a large mean."""
    signs = np.array([g.random.permutation([1, -1] * 32) for _ in range(CHANNELS)])
    weights = signs * (1 + STEP * g.random.integers(1, 99, signs.shape)) + 0.45 * STEP
    return g.Relu(g.integers(120, 136, 1, 64, ROWS, dtype=np.float32)), weights


def cancel(g):
    """A few weights, in pairs that differ by about a step, on equal inputs."""
    halves = g.random.uniform(1, 2, (CHANNELS, 6))
    weights = np.hstack([halves, STEP * g.random.standard_normal(halves.shape) - halves])
    x = g.Relu(g.integers(-9, 9, 1, 6, ROWS, dtype=np.float32))
    return g.Concat(x, x, axis=1), weights


for make in drift, cancel:
    for kind in "conv", "matmul":
        g = Graph(f"{make.__name__}-{kind}")
        x, w = make(g)
        w = w.astype(np.float32)
        y = (
            g.Conv(x, w[..., None])
            if kind == "conv"
            else g.MatMul(g.Transpose(x, perm=[0, 2, 1]), w.T)
        )
        g.write(Path(sys.argv[1]), y)
