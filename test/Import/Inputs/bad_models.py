"""Writes files that are no models, and models that contradict themselves: bad_models.py FOLDER."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

FOLDER = Path(sys.argv[1])
(FOLDER / "models").mkdir(parents=True)
(FOLDER / "cache").mkdir()
HEADER = '<ir_version: 10, opset_import: ["" : 21, "my" : 1]>'


def parse(body, inputs="float[1, 2, 4, 4] x", initializers="", functions=""):
    graph = f"g ({inputs}) => (float[] y) <{initializers}> {{ {body} }}"
    return onnx.parser.parse_model(HEADER + graph + functions)


def save(name, model):
    (FOLDER / "models" / f"{name}.onnx").write_bytes(model.SerializeToString())


def convolution(shape, attributes=""):
    model = parse(f"[conv] y = Conv {attributes} (x, w)")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(shape, np.float32), "w"))
    return model


def external(location):
    model = convolution((3, 2, 1, 1))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location, offset=1)
    model.graph.initializer[0].ClearField("raw_data")
    return model


good = convolution((3, 2, 1, 1)).SerializeToString()
(FOLDER / "models/empty.onnx").write_bytes(b"")
(FOLDER / "models/cut.onnx").write_bytes(good[: len(good) // 2])
(FOLDER / "models/lfs.onnx").write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")

save("channels", convolution((3, 5, 1, 1)))
save("stride", convolution((3, 2, 1, 1), "<strides = [0, 1]>"))
save("window", convolution((3, 2, 5, 5)))
save("attribute", convolution((3, 2, 1, 1), "<stride = [1, 1]>"))
short = convolution((3, 2, 1, 1))
short.graph.initializer[0].raw_data = b"1234"
save("short", short)
save("broadcast", parse("[add] y = Add(x, z)", "float[2, 3] x, float[4] z"))
save("cycle", parse("[first] a = Add(x, b) [second] b = Relu(a) y = Relu(b)"))
save("undefined", parse("[add] y = Add(x, z)"))
save("huge", parse("[grow] y = Expand(x, s)", "float x", "int64[3] s = {99999, 99999, 99999}"))
save("unsupported", parse("[a] a = my.Op(x) b = ImageDecoder(a) y = my.Op(b)"))
save("axes", parse("[sum] y = ReduceSum(x, axes)", "float[2, 3] x, int64[1] axes"))
save("rank", parse("y = Relu(x)", "float[] x"))
save("type", parse("y = IsNaN(x)"))
LOCAL = '<domain: "my", opset_import: ["" : 21, "my" : 1]>'
save("recursion", parse("y = my.F(x)", functions=LOCAL + "F (x) => (y) { y = my.F(x) }"))

data = b"\0" + np.full(6, 2, np.float32).tobytes()
for path in ["outside.bin", "models/weights.bin", "cache/blob"]:
    (FOLDER / path).write_bytes(data)
(FOLDER / "models/short.bin").write_bytes(data[:9])
(FOLDER / "models/link.bin").symlink_to("../outside.bin")
(FOLDER / "models/cached.bin").symlink_to("../cache/blob")
for name in ["weights", "missing", "short", "link"]:
    save(f"external-{name}", external(f"{name}.bin"))
save("external-outside", external("../outside.bin"))
(FOLDER / "cache/model").write_bytes(external("cached.bin").SerializeToString())
(FOLDER / "models/external-cached.onnx").symlink_to("../cache/model")
