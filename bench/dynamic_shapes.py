#!/usr/bin/env python3
"""Times an object with open dimensions against one compiled for the shape that it is given.

An image model whose shape is fixed has its height and width opened first.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import cases
import onnx
from compare import print_cells

ROUNDS = 3


def open_image(source: Path, target: Path) -> None:
    model = onnx.load(source)
    dimensions = model.graph.input[0].type.tensor_type.shape.dim
    if len(dimensions) == 4 and all(dimension.dim_value > 0 for dimension in dimensions):
        dimensions[2].dim_param, dimensions[3].dim_param = "height", "width"
    onnx.save(model, target)


def compare(case: cases.Case, folder: Path) -> tuple[float, float]:
    """Returns the best median time of the static object and of the dynamic one."""
    model, libraries = folder / "model.onnx", [folder / "static.so", folder / "dynamic.so"]
    open_image(case.model, model)
    shapes = [f"--shape={name}={'x'.join(map(str, x.shape))}" for name, x in case.inputs.items()]
    for library, options in zip(libraries, [shapes, []], strict=True):
        subprocess.run(["nnc", "compile", model, "--quiet", "-o", library, *options], check=True)

    def time(library: Path) -> float:
        report = subprocess.check_output(
            ["nnc", "bench", library, "--json", "--threads=1", *shapes]
        )
        return float(json.loads(report)["median_ms"])

    static, dynamic = zip(*(map(time, libraries) for _ in range(ROUNDS)), strict=True)
    return min(static), min(dynamic)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="as for compare.py")
    parser.add_argument("--model-dir", type=Path, default=Path("build/models"))
    args = parser.parse_args()
    for name in args.models:
        with tempfile.TemporaryDirectory() as folder:
            static, dynamic = compare(cases.load(name, args.model_dir), Path(folder))
        print_cells(name, f"{static:.3f}", f"{dynamic:.3f}", f"{dynamic / static:.2f}")


if __name__ == "__main__":
    main()
