"""Compiles models for a platform, runs them in an emulator and checks the numbers.

Works in the current folder, and prints the variant that each emulator chose.
"""

import argparse
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx

HERE = Path(__file__).parent
ROOT = HERE.parents[2]


def read_case(folder):
    """Gives the model and its runs; of a stream, only the first."""
    case = json.loads((folder / "case.json").read_text())
    graph = onnx.load(case["model"]).graph
    runs = []
    for run in case["runs"][: 1 if case["feedback"] else None]:
        names = [tensor.name for tensor in graph.input if tensor.name in run["inputs"]]
        inputs = [np.load(folder / run["inputs"][name]) for name in names]
        outputs = [np.load(folder / file) for file in run["outputs"]]
        runs.append((inputs, list(zip(outputs, run["tolerances"], strict=True))))
    return case["model"], runs


def matches(stream, expected, tolerance):
    shape = np.frombuffer(stream.read(8 * expected.ndim), np.int64)
    actual = np.frombuffer(stream.read(shape.prod() * expected.itemsize), expected.dtype)
    actual = actual.reshape(shape)
    if actual.shape != expected.shape:
        return False
    if expected.dtype.kind != "f":
        # The tolerance of integers is in steps.
        return np.all(abs(actual.astype(object) - expected.astype(object)) <= tolerance)
    finite = np.isfinite(expected)
    if not np.array_equal(actual[~finite], expected[~finite], equal_nan=True):
        return False
    actual, expected = actual[finite].astype(float), expected[finite].astype(float)
    allowed = tolerance * np.linalg.norm(expected)
    return np.linalg.norm(actual - expected) <= max(allowed, 1e-7 * np.sqrt(expected.size))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="+", type=Path, help="folders of the numerical harness")
    parser.add_argument("--nnc", required=True, type=shlex.split, help="options to compile with")
    parser.add_argument("--cc", required=True, type=shlex.split, help="the C compiler")
    parser.add_argument("--libs", required=True, type=shlex.split)
    parser.add_argument("--run", required=True, type=shlex.split, action="append")
    parser.add_argument("--tolerance", type=float, default=1e-4)
    args = parser.parse_args()

    cases = [read_case(folder) for folder in args.cases]
    names = [f"model{index}" for index in range(len(cases))]
    order = []
    with open("inputs", "wb") as stream:
        for name, (model, runs) in zip(names, cases, strict=True):
            command = ["nnc", "compile", model, "--quiet", "-o", f"{name}.o", *args.nnc]
            subprocess.run(command, check=True)
            for inputs, _ in runs:
                order.append(f"{name}_model()")
                for tensor in inputs:
                    stream.write(np.array(tensor.shape, np.int64).tobytes() + tensor.tobytes())
    headers = "".join(f'#include "{name}.h"\n' for name in names)
    Path("models.h").write_text(f"{headers}#define MODELS {', '.join(order)}\n")
    includes = ["-I.", f"-I{ROOT}/runtime/include", f"-I{ROOT}/test/runtime/Inputs"]
    objects = [f"{name}.o" for name in names]
    command = [*args.cc, *includes, HERE / "replay.c", *objects, *args.libs, "-o", "replay.exe"]
    subprocess.run(command, check=True)

    for emulator in args.run:
        variant = subprocess.check_output([*emulator, "./replay.exe"], text=True).split()[-1]
        with open("outputs", "rb") as stream:
            wrong = {
                model
                for model, runs in cases
                for _, outputs in runs
                for expected, tolerance in outputs
                if not matches(stream, expected, max(tolerance, args.tolerance))
            }
        if wrong:
            sys.exit(f"wrong on {variant}: {' '.join(sorted(wrong))}")
        print(f"{len(cases)} models match on {variant}")


main()
