"""Writes quantised cases: quantized.py FIRST_SEED COUNT FOLDER.

Where every scale is a power of two no float operation rounds, so whole networks must match bit
for bit, ties included. With other scales one operator must be within one step.
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from graph import Graph, Tensor

N, H, W, L = (1, 2, 1), (14, 7, 23), (19, 8, 33), (37, 1, 70)
U8, S8 = np.uint8, np.int8


@dataclass
class Steps:
    tensor: Tensor
    scale: np.float32
    zero: np.integer

    @property
    def operands(self):
        return self.tensor, self.scale, self.zero


class Quantized(Graph):
    """Builds the QDQ format: each method takes and gives `Steps`."""

    def __init__(self, name, exact=True):
        super().__init__(name)
        self.exact = exact
        self.dtype = self.pick(U8, S8)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def bytes(self, dtype, shape=None):
        limits = np.iinfo(dtype)
        return self.random.integers(limits.min, limits.max + 1, shape).astype(dtype)

    def scale_near(self, size):
        return np.float32(2 ** np.round(np.log2(size)) if self.exact else size)

    def quantize(self, x):
        spread = max(float(np.abs(value).max(initial=0)) for value in x.values) or 1.0
        # Some elements saturate.
        scale = self.scale_near(spread / 200)
        lowest = np.iinfo(self.dtype).min
        zero = self.dtype(lowest + self.pick(0, 128, 97, 140))
        return Steps(self.QuantizeLinear(x, scale, zero), scale, zero)

    def real(self, x):
        return self.DequantizeLinear(*x.operands)

    def source(self, *shape):
        steps = self.input(*shape, make=lambda s: self.bytes(self.dtype, s), dtype=self.dtype)
        return Steps(steps, self.scale_near(0.03), self.bytes(self.dtype)[()])

    def weights(self, shape, axis, narrow=False):
        """Steps, scales and zero points; `narrow` ones cannot saturate ONNX Runtime's AVX2."""
        dtype = self.pick(S8, S8, S8, U8)
        count = self.pick((), shape[axis])
        scales = self.scale_near(self.random.uniform(0.004, 0.016, count))
        zero = 0 if dtype == S8 else self.pick(128, 77)
        steps = self.bytes(dtype, shape)
        if narrow and dtype == S8:
            steps //= 2
        return steps, scales, np.full(count, zero, dtype)

    def bias(self, count):
        return self.random.integers(-2000, 2000, count).astype(np.int32)

    def window(self, x, kernel):
        size = [min(kernel, self.pick(kernel, kernel, 2)) for _ in range(x.rank - 2)]
        dilations = [self.pick(1, 1, 2) for _ in size]
        spans = [(k - 1) * d for k, d in zip(size, dilations, strict=True)]
        low = [int(self.random.integers(span + 1)) for span in spans]
        high = [span - before for span, before in zip(spans, low, strict=True)]
        strides = [self.pick(1, 1, 2) for _ in size]
        return size, {"dilations": dilations, "pads": low + high, "strides": strides}

    def convolve(self, x, channels, kernel, group=1, **attributes):
        size, window = self.window(x.tensor, kernel)
        steps, scales, zero = self.weights((channels, x.tensor.shape[1] // group, *size), 0)
        y = self.Conv(
            self.real(x),
            self.DequantizeLinear(steps, scales, zero, axis=0),
            self.DequantizeLinear(self.bias(channels), scales * x.scale, axis=0),
            group=group,
            **(window | attributes),
        )
        return self.quantize(self.Relu(y) if self.pick(False, True) else y)

    def multiply(self, x, width):
        weights = self.weights((x.tensor.shape[-1], width), 1)
        return self.quantize(self.MatMul(self.real(x), self.DequantizeLinear(*weights, axis=1)))

    def apply(self, kind, x, *operands, **attributes):
        y = self.node(kind, self.real(x), *operands, **attributes)
        return Steps(self.QuantizeLinear(y, x.scale, x.zero), x.scale, x.zero)


def random_layer(g, x):
    channels = x.tensor.shape[1]
    width = g.pick(1, 3, 13, 16, 17, 24, 40, 70)
    same = {"strides": [1, 1]}
    match g.pick(
        "dense", "pointwise", "depthwise", "grouped", "residual", "concat", "pool", "gate"
    ):
        case "dense":
            # Wider, the reference's sums of floats would round.
            return g.convolve(x, width, 3 if channels > 8 else g.pick(3, 5, 7))
        case "pointwise":
            return g.convolve(x, width, 1)
        case "depthwise":
            return g.convolve(x, channels, g.pick(3, 5), group=channels)
        case "grouped":
            return g.convolve(g.convolve(x, 24, 1), 36, 3, group=g.pick(2, 3, 12))
        case "residual":
            y = g.convolve(x, channels, g.pick(1, 3), **same)
            return g.quantize(g.Add(g.real(x), g.real(y)))
        case "concat":
            parts = x, g.convolve(x, width, 1, **same), g.convolve(x, 16, 3, **same)
            return g.quantize(g.Concat(*map(g.real, parts), axis=1))
        case "pool":
            return g.apply("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        case "gate":
            gate = g.quantize(g.HardSigmoid(g.real(x), alpha=0.25))
            return g.quantize(g.Mul(g.real(x), g.real(gate)))


def random_network(g):
    x = g.quantize(g.input(N, g.pick(3, 3, 8), H, W))
    for _ in range(g.pick(2, 3, 4)):
        x = random_layer(g, x)
    if g.pick(False, True):
        x = g.multiply(g.apply("Transpose", x, perm=[0, 2, 3, 1]), g.pick(5, 33, 80))
    return g.pick(x.tensor, g.real(x)) if g.exact else x.tensor


def extremes(g):
    """Every product is the largest, which a 16-bit sum of two cannot hold."""
    x = g.input(N, L, 64, make=lambda shape: np.full(shape, 255), dtype=U8)
    weights = np.tile(S8([-128, 127]), (64, 20))
    one = np.float32(1)
    return g.MatMul(g.DequantizeLinear(x, one), g.DequantizeLinear(weights, one))


def conv(g):
    return g.convolve(g.source(N, 13, H, W), 40, 3).tensor


def conv_1d(g):
    return g.convolve(g.source(N, 6, L), 17, 7).tensor


def depthwise(g):
    return g.convolve(g.source(N, 29, H, W), 29, 3, group=29).tensor


def matmul(g):
    return g.multiply(g.source(N, L, 127), 70).tensor


def gemm(g):
    x = g.source(L, 50)
    weights = g.DequantizeLinear(*g.weights((33, 50), 0), axis=0)
    return g.quantize(g.Gemm(g.real(x), weights, g.weight(33), transB=1, alpha=0.5)).tensor


def add(g):
    return g.quantize(g.Add(g.real(g.source(N, 13, W)), g.real(g.source(13, W)))).tensor


def activation(g):
    x = g.real(g.source(N, 13, W))
    return [g.quantize(f(x)).tensor for f in (g.Sigmoid, g.Gelu, g.HardSwish, g.Softmax)]


def qlinear_conv(g):
    g.dtype = U8
    x = g.source(N, 13, H, W)
    size, window = g.window(x.tensor, 3)
    weights = g.weights((40, 13, *size), 0, narrow=True)
    return g.QLinearConv(*x.operands, *weights, np.float32(0.11), U8(99), g.bias(40), **window)


def qlinear_matmul(g):
    g.dtype = U8
    weights = g.weights((70, 33), 1, narrow=True)
    return g.QLinearMatMul(*g.source(N, L, 70).operands, *weights, np.float32(0.13), U8(120))


def dynamic(g):
    steps, _, zero = g.DynamicQuantizeLinear(g.integers(-90, 166, N, L, 70, dtype="f"), results=3)
    weights, _, weight_zero = g.weights((70, 33), 1, narrow=True)
    return g.MatMulInteger(steps, weights, zero, weight_zero)


def conv_integer(g):
    x = g.integers(0, 256, N, 5, H, W, dtype=U8)
    size, window = g.window(x, 5)
    zero = g.integers(0, 256, dtype=U8)
    return g.ConvInteger(x, g.bytes(U8, (20, 5, *size)), zero, U8(128), **window)


WITHIN_A_STEP = [conv, conv_1d, depthwise, matmul, gemm, add, activation]
WITHIN_A_STEP += [qlinear_conv, qlinear_matmul]

if __name__ == "__main__":
    first, count, folder = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
    jobs = [(random_network, seed) for seed in range(first, first + count)]
    for build in [extremes, dynamic, conv_integer, *WITHIN_A_STEP]:
        jobs += [(build, seed) for seed in range(first, first + 1 + count // 32)]
    for build, seed in jobs:
        graph = Quantized(f"{build.__name__}-{seed}", exact=build not in WITHIN_A_STEP)
        graph.write(folder, build(graph), tolerance=int(not graph.exact))
