"""Writes cases for the kernels on cooperative matrices: matrices.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
from graph import Graph

BATCH, QUERIES, KEYS = (2, 1, 1), (19, 1, 9), (45, 1, 16)


def attend(g, depth, width, hide=None, guard=False):
    def project(length, size):
        x = g.linear(g.input(BATCH, length, 16), 2 * size)
        return g.Transpose(g.Reshape(x, [0, 0, 2, size]), perm=[0, 2, 1, 3])

    keys = g.Transpose(project(KEYS, depth), perm=[0, 1, 3, 2])
    queries, values = project(QUERIES, depth), project(KEYS, width)
    mask = hide and g.input(BATCH, 1, QUERIES, KEYS, make=hide)
    scores = g.Mul(g.MatMul(queries, keys), depth**-0.5)
    weights = g.Softmax(g.Add(scores, mask) if hide else scores)
    if guard:
        weights = g.Where(g.IsNaN(weights), 0.0, weights)
    return g.linear(g.MatMul(weights, values), 8)


def hide_rows(value):
    """Hides all but the last keys from most rows, and all of them from the first."""

    def make(shape):
        mask = np.zeros(shape)
        mask[..., ::2, :-1] = mask[..., 0, :] = value
        return mask

    return make


def convolve(g):
    x = g.Relu(g.conv(g.input(BATCH, 3, (9, 3, 5), (11, 4, 8)), 24, 3))
    y = g.conv(g.Relu(g.depthwise(x, 3)), 24, 1)
    return g.conv(g.Relu(g.Add(x, g.conv(y, 24, 3))), 13, 1, strides=[2, 2])


def attend_to_itself(g):
    x = g.layer_norm(g.input(BATCH, QUERIES, 24))
    queries, keys, values = (g.linear(x, 16) for _ in range(3))
    scores = g.MatMul(queries, g.Transpose(keys, perm=[0, 2, 1]))
    return g.MatMul(g.Softmax(g.Mul(scores, 0.25)), values)


def branch(g):
    """Two layers that can be one, and neighbours that differ by an activation or a width."""
    x = g.Relu(g.conv(g.input(BATCH, 3, (9, 3, 5), (11, 4, 8)), 12, 3))
    alike = [g.Relu(g.conv(x, 13, 3)) for _ in range(2)]
    others = [g.Tanh(g.conv(x, 13, 3)), g.Tanh(g.conv(x, 12, 3))]
    return [g.MaxPool(y, kernel_shape=[2, 2]) for y in alike + others]


CASES = {
    "attention": lambda g: attend(g, 16, 16),
    "attention-odd": lambda g: attend(g, 13, 21),
    "attention-lowest": lambda g: attend(g, 8, 8, hide_rows(np.finfo(np.float32).min)),
    "attention-guarded": lambda g: attend(g, 8, 8, hide_rows(-np.inf), guard=True),
    "convolutions": convolve,
    "siblings": attend_to_itself,
    "branches": branch,
}

for name, build in CASES.items():
    graph = Graph(name)
    graph.write(Path(sys.argv[1]), build(graph))
