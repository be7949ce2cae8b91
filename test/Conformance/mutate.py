"""Damages the standard's cases at random: mutate.py SEED COUNT.

A damaged model may be refused, or run and give other numbers. It may not crash.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from conformance import NUMERIC, find_cases, rewrite, run_batch
from onnx import numpy_helper

INTEGERS = [0, 1, -1, 2, -2, 3, 5, 17, -100, 2**40, -(2**40), 2**63 - 1, -(2**63)]
rng = random.Random(int(sys.argv[1]))


def change_list(values):
    index = rng.randrange(len(values) + 1)
    values[index : index + rng.randrange(2)] = rng.sample(INTEGERS, rng.randrange(2))


def change_attribute(model, _):
    node = rng.choice(model.graph.node)
    schema = onnx.defs.get_schema(node.op_type)
    given = {attribute.name: attribute for attribute in node.attribute}
    for name, formal in rng.sample(sorted(schema.attributes.items()), bool(schema.attributes)):
        attribute = given.get(name) or node.attribute.add(name=name, type=int(formal.type))
        attribute.i = rng.choice(INTEGERS)
        attribute.f = rng.choice([0, -1, 1e30, float("nan")])
        change_list(attribute.ints)


def change_shape(model, _):
    for value in rng.sample(list(model.graph.input), bool(model.graph.input)):
        dimensions = value.type.tensor_type.shape.dim
        index = rng.randrange(len(dimensions) + 1)
        del dimensions[index : index + rng.randrange(2)]
        for extent in rng.sample([0, 1, 2, 7, 2**40, None], rng.randrange(2)):
            dimensions.insert(index, onnx.TensorShapeProto.Dimension(dim_value=extent))


def change_type(model, _):
    element = rng.choice(sorted(NUMERIC))
    for value in model.graph.input[: rng.randrange(1, 4)]:
        value.type.tensor_type.elem_type = element
    for value in model.graph.output:
        value.ClearField("type")


def change_wiring(model, _):
    node = rng.choice(model.graph.node)
    names = ["", *(value.name for value in model.graph.input), *node.output]
    index = rng.randrange(len(node.input) + 1)
    node.input[index : index + 1] = rng.sample(names, rng.randrange(2))


def change_opset(model, _):
    model.opset_import[0].version = rng.randrange(1, 26)


def fix_integers(model, folder):
    """Turns the integer inputs into constants, and changes one element of each."""
    for path in sorted(folder.glob("test_data_set_0/input_*.pb")):
        tensor = onnx.load_tensor(path)
        if tensor.data_type == onnx.TensorProto.INT64:
            values = numpy_helper.to_array(tensor).copy()
            if values.size:
                values.flat[rng.randrange(values.size)] = np.int64(rng.choice(INTEGERS))
            model.graph.initializer.append(numpy_helper.from_array(values, tensor.name))


CHANGES = [change_attribute] * 3 + [change_shape, fix_integers] * 2
CHANGES += [change_type, change_wiring, change_opset]

# As many of a rare operator as of a common one.
by_operator = {}
for case in find_cases():
    by_operator.setdefault(min(case.operators), []).append(case)

with tempfile.TemporaryDirectory() as scratch:
    cases = []
    for number in range(int(sys.argv[2])):
        case = rng.choice(rng.choice(list(by_operator.values())))
        model = onnx.load(case.folder / "model.onnx")
        for change in rng.choices(CHANGES, k=rng.randrange(1, 3)):
            change(model, case.folder)
        cases.append(rewrite(case, model, Path(scratch) / str(number)))
    run_batch(cases, ["--threads", "1"])
    crashed = [case for case in cases if case.status == "CRASHED"]
    for case in crashed:
        print(case.name, onnx.printer.to_text(onnx.load(case.folder / "model.onnx")), case.detail)
refused = sum(case.status == "REFUSED" for case in cases)
print(f"{len(cases)} damaged models: {refused} refused, {len(crashed)} crashed")
sys.exit(bool(crashed))
