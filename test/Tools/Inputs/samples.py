"""Writes small models, tensors and test cases into the current folder."""

from pathlib import Path

import numpy as np
import onnx

MODELS = {
    "double": "(float[2, 3] signal) => (float[2, 3] twice) { twice = Add (signal, signal) }",
    "scale": """(float[batch, length] signal, float gain) => (float[batch, length] scaled)
        { scaled = Mul (signal, gain) }""",
    "equation": """(float[n, 3] "a=b") => (float[n, 3] twice) { twice = Add ("a=b", "a=b") }""",
    "lookup": """(int32[2] ids) => (float[2] rows) <float[3] table = {10, 20, 30}>
        { rows = Gather (table, ids) }""",
    "sum": """(float[2, 3] signal, int64[1] axes) => (float[n] total)
        { total = ReduceSum <keepdims = 0> (signal, axes) }""",
    "planar": "(float[1, 3, h, w] image) => (float[1, 3, h, w] same) { same = Identity (image) }",
    "interleaved": """(uint8[1, 2, 2, 3] image) => (uint8[1, 2, 2, 3] same)
        { same = Identity (image) }""",
}


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> model {graph}')


def write_case(folder, model, inputs, output):
    data = Path(folder, "test_data_set_0")
    data.mkdir(parents=True)
    onnx.save(parse(MODELS[model]), data.with_name("model.onnx"))
    for index, (name, array) in enumerate(inputs.items()):
        onnx.save_tensor(onnx.numpy_helper.from_array(array, name), data / f"input_{index}.pb")
    onnx.save_tensor(onnx.numpy_helper.from_array(output), data / "output_0.pb")


for name, graph in MODELS.items():
    onnx.save(parse(graph), f"{name}.onnx")

mixed = parse("""(uint8[8, 32] x) => (float[8, 32] wide) <float scale = {0.1}, uint8 zero = {9}> {
    rows = DequantizeLinear (x, scale, zero)  columns = DequantizeLinear (bytes, scale)
    narrow = MatMul (rows, columns)  bent = Relu (narrow)  wide = MatMul (bent, floats) }""")
weights = np.random.default_rng(0).integers(-100, 100, (32, 32))
for name, dtype in {"bytes": np.int8, "floats": np.float32}.items():
    mixed.graph.initializer.append(onnx.numpy_helper.from_array(weights.astype(dtype), name))
onnx.save(mixed, "mixed.onnx")

signal = np.arange(6, dtype=np.float32).reshape(2, 3)
np.save("signal.npy", signal)
np.save("gain.npy", np.float32(3))
onnx.save_tensor(onnx.numpy_helper.from_array(signal), "signal.pb")

write_case("cases/right", "double", {"signal": signal}, 2 * signal)
write_case("cases/structural", "sum", {"signal": signal, "axes": np.array([1])}, signal.sum(1))
write_case("cases/wrong", "double", {"signal": signal}, 2 * signal + (signal == 4))
write_case("cases/unreadable", "double", {"signal": signal}, 2 * signal)
Path("cases/unreadable/model.onnx").write_bytes(b"")
