"""Writes a case whose weights pass 2 GiB: large_model.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
import onnx
from cases import write_case

FOLDER = Path(sys.argv[1])
WIDTH, LAYERS = 8192, 9
random = np.random.default_rng(0)

steps = " ".join(f"p{n} = MatMul(x{n}, w{n}) x{n + 1} = Tanh(p{n})" for n in range(LAYERS))
model = onnx.parser.parse_model(
    f'<ir_version: 9, opset_import: ["" : 18]> main (float[2, {WIDTH}] x0) '
    f"=> (float[2, {WIDTH}] x{LAYERS}) {{ {steps} }}"
)
FOLDER.mkdir(parents=True)
with open(FOLDER / "weights.bin", "wb") as file:
    for n in range(LAYERS):
        tensor = model.graph.initializer.add(name=f"w{n}", dims=[WIDTH, WIDTH], raw_data=b"")
        tensor.data_type = onnx.TensorProto.FLOAT
        onnx.external_data_helper.set_external_data(tensor, "weights.bin", file.tell())
        tensor.ClearField("raw_data")
        ((random.random((WIDTH, WIDTH), np.float32) - 0.5) * (12 / WIDTH) ** 0.5).tofile(file)
write_case(FOLDER, model, [{"x0": random.standard_normal((2, WIDTH), np.float32)}])
