"""Checks a float32 product of badly scaled factors against float64: product_error.py FOLDER.

It prints the relative L2 error of the worst row or column, for nnc and for ONNX Runtime.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
from cases import open_session
from onnx import TensorProto, helper, numpy_helper

ROWS, DEPTH, WIDTH = 256, 1024, 192
LIMIT = 5e-6
random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape)


def decades(reach, *shape):
    return 10 ** random.uniform(-reach, reach, shape)


def factors():
    x, w = normal(ROWS, DEPTH), normal(DEPTH, WIDTH)
    yield "normal", x, w
    yield "positive", abs(x), w
    yield "large mean", 100 + x, w
    yield "heavy tails", random.standard_t(2, x.shape), random.standard_t(4, w.shape)
    yield "few nonzeros", x * (random.random(x.shape) < 3 / DEPTH), w
    yield "scaled rows", x * decades(30, ROWS, 1), w
    yield "scaled columns", x, w * decades(8, WIDTH)
    scales = decades(8, DEPTH)
    yield "scaled steps", x * scales, w / scales[:, None]
    unused = random.random(DEPTH) < 0.3
    yield "unused steps", x * (1 + 1e20 * unused), w * ~unused[:, None] * (normal(WIDTH) < 1)
    masked = w * (random.random(w.shape) > 0.1 * (np.arange(DEPTH) == 7)[:, None])
    yield "masked step", x * (1 + 1e9 * (np.arange(DEPTH) == 7)), masked
    band = abs(np.arange(DEPTH)[:, None] * WIDTH / DEPTH - np.arange(WIDTH)) < 2
    yield "filter bank", abs(x) * np.logspace(6, -6, DEPTH), abs(w) * band


def lookups():
    """Tables from which rows with a single 1 must read exactly."""
    yield "integers", random.integers(1, 30000, (DEPTH, WIDTH)) * np.sign(normal(DEPTH, WIDTH))
    yield "one sign", abs(normal(DEPTH, WIDTH))
    yield "pruned", normal(DEPTH, WIDTH) * (random.random((DEPTH, WIDTH)) > 0.2)


def make_model(weights):
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "product",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [ROWS, DEPTH])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [ROWS, WIDTH])],
        [numpy_helper.from_array(weights, "w")],
    )
    opsets = [helper.make_opsetid("", 20)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()


def worst_error(actual, x, w):
    """Scaled by the norm of each sum's terms, so that small results count as much as large."""
    x, w = x.astype(np.float64), w.astype(np.float64)
    exact, terms = x @ w, np.sqrt(x**2 @ w**2)
    if np.any(actual[terms == 0] != 0):
        return np.inf
    error = (actual - exact) / np.maximum(np.maximum(terms, abs(exact)), 1e-300)
    scale = np.sqrt(np.mean(terms**2, axis=1, keepdims=True))
    # A sum of one or two terms may by chance be far smaller than its neighbours.
    is_chance = (terms < scale) & (np.count_nonzero(x, axis=1)[:, None] < 30)
    error = np.where(is_chance, (actual - exact) / np.maximum(scale, 1e-300), error)
    return max(np.sqrt(np.mean(error**2, axis)).max() for axis in (0, 1))


def multiply(x, w):
    """The results of nnc and of ONNX Runtime."""
    model = make_model(w)
    (folder / "model.onnx").write_bytes(model)
    np.save(folder / "x.npy", x)
    command = ["nnc", "run", "model.onnx", "--input", "x.npy", "--output-dir", "."]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return np.load(folder / "output_0.npy"), open_session(model).run(None, {"x": x})[0]


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
for name, x, w in factors():
    x, w = x.astype(np.float32), w.astype(np.float32)
    ours, theirs = (worst_error(y, x, w) for y in multiply(x, w))
    print(f"{name:16}{ours:10.1e}{theirs:10.1e}")
    assert ours <= LIMIT, name
for name, table in lookups():
    table = table.astype(np.float32)
    rows, _ = multiply(np.eye(ROWS, DEPTH, dtype=np.float32), table)
    assert np.array_equal(rows, table[:ROWS]), name
