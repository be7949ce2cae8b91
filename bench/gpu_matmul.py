#!/usr/bin/env python3
"""Times a square fp16 matmul by GPU timestamps, back to back so that the GPU's clocks stay up."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import library
import numpy as np
import onnx
from accuracy import relative_error
from compare import ROOT
from onnx import helper

PRODUCTS = 8
CHECKED_ROWS = 64
# Each product rounds its result to 11 bits.
TOLERANCE = PRODUCTS * 2**-11


def write_model(size: int, path: Path) -> None:
    """Multiplies one input by the other, again and again."""
    nodes = [helper.make_node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(PRODUCTS)]
    *inputs, output = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT16, [size, size])
        for name in ("x0", "w", f"x{PRODUCTS}")
    )
    graph = helper.make_graph(nodes, "products", inputs, [output])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)]), path)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=4096)
    parser.add_argument("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        model, path = Path(folder, "model.onnx"), Path(folder, "model.so")
        write_model(args.size, model)
        flags = ["--target=vulkan", "--precision=fp16", "--quiet"]
        subprocess.run([args.nnc, "compile", model, "-o", path, *flags], check=True)
        compiled = library.Library(path)
    x, w = np.random.default_rng(0).standard_normal((2, args.size, args.size), np.float32)
    x, w = x.astype(np.float16), (w / args.size**0.5).astype(np.float16)
    session = library.Session(compiled, compiled.open_device())
    session.bind([x, w], mapped=True)
    deadline = time.perf_counter() + 2
    while time.perf_counter() < deadline:
        session.run()
    microseconds = statistics.median(kernel["us"] for kernel in session.profile(runs=50))

    rows = np.linspace(0, args.size - 1, CHECKED_ROWS, dtype=int)
    expected, wide = x[rows].astype(np.float32), w.astype(np.float32)
    for _ in range(PRODUCTS):
        expected = expected @ wide
    error = relative_error(session.outputs[0][rows], expected)
    rate = 2 * args.size**3 / microseconds / 1e6
    print(f"{microseconds:.1f} us, {rate:.0f} TFLOP/s, relative error {error:.1e}")
    return int(not error <= TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
