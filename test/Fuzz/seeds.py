"""Writes the fuzzers' first inputs from the tests' cases: seeds.py FOLDER."""

import subprocess
import sys
import tempfile
from pathlib import Path

from conformance import find_cases

TESTS = Path(__file__).parents[1]
# Larger files are mostly weights, which no reader looks into.
MAX_BYTES = 8192
SUITES = ["blocks", "convolutions", "maps", "products", "reductions", "serial"]
GENERATORS = [
    *(["Numerical/Inputs/layers.py", suite] for suite in SUITES),
    ["Numerical/Inputs/control_flow.py"],
    ["Numerical/Inputs/random_graphs.py", "0", "200"],
    ["Numerical/Inputs/ncnn_cases.py", "layers"],
    ["Import/Inputs/operators.py"],
    ["Import/Inputs/bad_models.py"],
]


def save(reader, inputs):
    folder = Path(sys.argv[1]) / reader
    folder.mkdir(parents=True, exist_ok=True)
    for number, contents in enumerate(inputs):
        if len(contents) <= MAX_BYTES:
            (folder / f"seed-{number}").write_bytes(contents)


with tempfile.TemporaryDirectory() as scratch:
    for number, (script, *arguments) in enumerate(GENERATORS):
        command = [sys.executable, TESTS / script, *arguments, f"{scratch}/{number}"]
        subprocess.run(command, check=True)
    models = [*Path(scratch).rglob("*.onnx"), *(c.folder / "model.onnx" for c in find_cases())]
    save("onnx", (path.read_bytes() for path in models))
    pairs = [
        (path.read_bytes(), path.with_suffix(".bin").read_bytes())
        for path in Path(scratch).rglob("*.param")
    ]
    save("ncnn", [text for text, _ in pairs] + [b"\0".join(pair) for pair in pairs if pair[1]])
