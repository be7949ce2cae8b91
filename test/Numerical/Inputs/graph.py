"""Builds an ONNX graph and runs each node at once, at several input sizes."""

import zlib
from dataclasses import dataclass

import numpy as np
from cases import open_session, write_case
from onnx import helper, numpy_helper


@dataclass(eq=False)
class Tensor:
    name: str
    # One for each size.
    values: list

    @property
    def shape(self):
        """The least extent of each axis."""
        return [min(extents) for extents in zip(*self.shapes, strict=True)]

    @property
    def shapes(self):
        return [value.shape for value in self.values]

    @property
    def rank(self):
        return self.values[0].ndim

    def is_fixed(self, axis):
        return len({shape[axis] for shape in self.shapes}) == 1

    def describe(self, shape=None):
        dtype = helper.np_dtype_to_tensor_dtype(self.values[0].dtype)
        return helper.make_tensor_value_info(self.name, dtype, shape)


class Graph:
    """`g.Relu(x)` adds a node. An operand that is no Tensor becomes a constant."""

    def __init__(self, name, opset=20):
        self.name, self.opset = name, opset
        self.random = np.random.default_rng(zlib.crc32(name.encode()))
        self.nodes, self.inputs, self.constants = [], {}, []
        self.count, self.sizes = 0, 3

    def _name(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def input(self, *shape, make=None, dtype=np.float32):
        """An axis is a number, or a tuple of its three sizes, which makes it dynamic."""
        make = make or self.random.standard_normal
        shapes = [[d[n] if isinstance(d, tuple) else d for d in shape] for n in range(self.sizes)]
        tensor = Tensor(self._name("x"), [np.asarray(make(s)).astype(dtype) for s in shapes])
        self.inputs[tensor] = [
            "d" + "_".join(map(str, d)) if isinstance(d, tuple) else int(d) for d in shape
        ]
        return tensor

    def integers(self, low, high, *shape, dtype=np.int64):
        return self.input(*shape, make=lambda s: self.random.integers(low, high, s), dtype=dtype)

    def weight(self, *shape, fan_in=1):
        return (self.random.standard_normal(shape) / np.sqrt(fan_in)).astype(np.float32)

    def positive(self, *shape):
        return self.random.uniform(0.5, 2, shape).astype(np.float32)

    def _model(self, nodes, inputs, outputs, constants):
        graph = helper.make_graph(nodes, self.name, inputs, outputs, constants)
        opsets = [helper.make_opsetid("", self.opset)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9)

    def node(self, kind, *operands, results=1, **attributes):
        names, constants, feeds = [], [], set()
        for operand in operands:
            if isinstance(operand, Tensor):
                feeds.add(operand)
                names.append(operand.name)
            elif operand is None:
                names.append("")
            else:
                array = np.asarray(operand)
                if array.dtype == np.float64 and isinstance(operand, float | list):
                    array = array.astype(np.float32)
                names.append(self._name("c"))
                constants.append(numpy_helper.from_array(array, names[-1]))
        outputs = [self._name(kind.lower()) for _ in range(results)]
        node = helper.make_node(kind, names, outputs, outputs[0], **attributes)
        alone = self._model(
            [node],
            [feed.describe() for feed in feeds],
            map(helper.make_empty_tensor_value_info, outputs),
            constants,
        )
        session = open_session(alone.SerializeToString())
        runs = [session.run(None, {f.name: f.values[n] for f in feeds}) for n in range(self.sizes)]
        self.nodes.append(node)
        self.constants += constants
        tensors = [Tensor(name, [run[n] for run in runs]) for n, name in enumerate(outputs)]
        return tensors if results > 1 else tensors[0]

    def __getattr__(self, kind):
        return lambda *operands, **attributes: self.node(kind, *operands, **attributes)

    def conv(self, x, channels, kernel, group=1, bias=True, **attributes):
        kernel = kernel if isinstance(kernel, list) else [kernel] * (x.rank - 2)
        if "auto_pad" not in attributes:
            attributes.setdefault("pads", [k // 2 for k in kernel] * 2)
        depth = x.shape[1] // group
        weights = self.weight(channels, depth, *kernel, fan_in=depth * np.prod(kernel))
        biases = [self.weight(channels)] * bias
        return self.Conv(x, weights, *biases, group=group, **attributes)

    def depthwise(self, x, kernel, **attributes):
        return self.conv(x, x.shape[1], kernel, group=x.shape[1], **attributes)

    def deconv(self, x, channels, kernel, group=1, **attributes):
        shape = x.shape[1], channels // group, *[kernel] * (x.rank - 2)
        weights = self.weight(*shape, fan_in=x.shape[1] // group)
        return self.ConvTranspose(x, weights, self.weight(channels), group=group, **attributes)

    def linear(self, x, width):
        weights = self.weight(x.shape[-1], width, fan_in=x.shape[-1])
        return self.Add(self.MatMul(x, weights), self.weight(width))

    def batch_norm(self, x):
        n = x.shape[1]
        return self.BatchNormalization(x, *(self.weight(n) for _ in range(3)), self.positive(n))

    def layer_norm(self, x):
        return self.LayerNormalization(x, self.positive(x.shape[-1]), self.weight(x.shape[-1]))

    def write(self, folder, outputs, tolerance=0):
        outputs = outputs if isinstance(outputs, list | tuple) else [outputs]
        model = self._model(
            self.nodes,
            [tensor.describe(shape) for tensor, shape in self.inputs.items()],
            [tensor.describe([None] * tensor.rank) for tensor in outputs],
            self.constants,
        )
        runs = [{x.name: x.values[n] for x in self.inputs} for n in range(self.sizes)]
        write_case(folder / self.name, model, runs, tolerance=tolerance)
