"""Writes seeded random graphs: random_graphs.py FIRST_SEED COUNT FOLDER.

A graph grows by one step at a time. A step is undone if it does not fit its operand, or if its
result is so ill-conditioned that two right implementations could disagree.
"""

import random
import re
import sys
from pathlib import Path

import numpy as np
from graph import Graph
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

REFUSALS = ort_errors.Fail, ort_errors.InvalidArgument, ort_errors.RuntimeException
CHANNELS = [1, 2, 3, 4, 6, 8, 13, 16, 17, 24, 32, 48, 64]
MAX_ELEMENTS = 600_000
STEPS = []


class UnfitError(Exception):
    pass


def require(condition):
    if not condition:
        raise UnfitError


def step(weight, ranks=range(1, 6), fixed=()):
    """Registers a step for operands of these ranks, whose `fixed` axes are not dynamic."""

    def register(build):
        STEPS.extend([(build, ranks, fixed)] * weight)
        return build

    return register


def windowed(weight):
    return step(weight, ranks=(3, 4, 5), fixed=[1])


def rms(array):
    return np.sqrt(np.mean(np.square(array, dtype=np.float64)))


class Grower:
    def __init__(self, seed, generator):
        self.r = generator
        self.g = Graph(f"random-{seed}", opset=self.r.choice([11, 13, 17, 19]))
        # Every fourth graph is large enough for tiling, Winograd and chains of layers.
        self.is_large = seed % 4 == 3
        self.channels = [24, 32, 40, 64, 96, 127, 144] if self.is_large else CHANNELS
        self.tensors = [self.make_input()]

    def make_input(self):
        def extent(low, high):
            if self.r.random() < 0.5:
                return self.r.randint(low, high)
            return tuple(self.r.sample(range(low, high + 1), 3))

        rank = self.r.choice([1, 2, 3, 3, 4, 4, 4, 4, 4, 5])
        batch = self.r.choice([1, 1, 2, (1, 3, 2)])
        spatial = [extent(3, 9 if rank == 5 else 24) for _ in range(rank - 2)]
        if self.is_large:
            return self.g.input(batch, self.r.choice([3, 16, 32]), extent(7, 64), extent(7, 64))
        shape = [batch if spatial else extent(1, 40), self.r.choice(CHANNELS), *spatial]
        if rank == 3 and self.r.random() < 0.5:
            shape[1:] = shape[:0:-1]
        return self.g.input(*shape[:rank])

    def some(self, count, low, high):
        return [self.r.randint(low, high) for _ in range(count)]

    def divisor(self, number):
        return self.r.choice([n for n in range(1, number + 1) if number % n == 0])

    def axes(self, x):
        return sorted(self.r.sample(range(x.rank), self.r.randint(1, x.rank)))

    def with_axes(self, kind, x, axes, since, **attributes):
        """From opset `since`, the axes are an operand."""
        if self.g.opset >= since:
            return self.g.node(kind, x, axes, **attributes)
        return self.g.node(kind, x, axes=axes, **attributes)

    def require_spread(self, x, axes):
        """Normalising values that are nearly equal magnifies their rounding."""
        require(all(v.std(axis=tuple(axes)).min() > 0.02 * rms(v) for v in x.values))

    @windowed(8)
    def convolution(self, x):
        rank, r = x.rank - 2, self.r
        group = r.choice([1, 1, 1, x.shape[1], self.divisor(x.shape[1])])
        channels = r.choice(self.channels) if group == 1 else group * r.choice([1, 1, 2, 3])
        kernel = r.choice([[1] * rank, [3] * rank, self.some(rank, 1, 5)])
        options = {"strides": r.choice([[1] * rank, [1] * rank, self.some(rank, 1, 3)])}
        if (style := r.random()) < 0.3:
            options |= {"pads": self.some(2 * rank, 0, 3), "dilations": self.some(rank, 1, 2)}
        elif style < 0.4:
            options["auto_pad"] = r.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
            require(all(k >= s for k, s in zip(kernel, options["strides"], strict=True)))
        y = self.g.conv(x, channels, kernel, group, bias=r.random() < 0.7, **options)
        return self.g.batch_norm(y) if r.random() < 0.3 else y

    @step(1, ranks=[4], fixed=[1])
    def mobile_block(self, x):
        g, r = self.g, self.r
        y = self.activation(g.conv(x, r.choice(self.channels), r.choice([1, 1, 3])))
        y = g.depthwise(y, r.choice([3, 3, 5, 7]), strides=[r.choice([1, 1, 2])] * 2)
        y = g.conv(self.activation(y), x.shape[1], 1)
        return g.Add(x, y) if x.shapes == y.shapes else y

    @step(1, ranks=[4], fixed=[1])
    def plain_block(self, x):
        y = self.activation(self.g.conv(x, self.r.choice(self.channels), 3))
        return self.r.choice([self.pool, self.with_earlier, self.concat])(y)

    @step(2, ranks=(3, 4), fixed=[1])
    def transposed_convolution(self, x):
        rank, group = x.rank - 2, self.r.choice([1, self.divisor(x.shape[1])])
        strides, kernel = self.some(rank, 1, 3), self.r.randint(1, 4)
        y = self.g.deconv(
            x,
            group * self.r.choice([1, 2, 5]),
            kernel,
            group,
            strides=strides,
            dilations=self.some(rank, 1, self.r.choice([1, 2])),
            pads=self.some(2 * rank, 0, kernel - 1),
            output_padding=[self.r.randrange(stride) for stride in strides],
        )
        return self.g.batch_norm(y) if self.r.random() < 0.5 else y

    @windowed(3)
    def pool(self, x):
        kernel = self.some(x.rank - 2, 1, 4)
        require(all(k <= n for k, n in zip(kernel, x.shape[2:], strict=True)))
        options = {
            "kernel_shape": kernel,
            "strides": self.some(len(kernel), 1, 3),
            "pads": [self.r.randrange(k) for k in kernel * 2],
            "ceil_mode": self.r.randrange(2),
        }
        if self.r.random() < 0.5:
            return self.g.MaxPool(x, **options)
        return self.g.AveragePool(x, count_include_pad=self.r.randrange(2), **options)

    @windowed(2)
    def padded_window(self, x):
        low, high = ([0, 0, *self.some(x.rank - 2, -1, 2)] for _ in range(2))
        require(min(x.shape[2:]) > 2)
        padded = self.g.Pad(x, low + high, self.r.choice([0.0, 0.0, 1.5]))
        return self.r.choice([self.convolution, self.pool])(padded)

    @step(2, ranks=[4])
    def resize(self, x):
        mode = self.r.choice(["nearest", "nearest", "linear", "cubic"])
        # Ratios that are exact in binary leave no doubt about which way a tie rounds.
        scales = [1.0, 1.0, *self.r.choices([0.5, 1.0, 2.0, 4.0], k=2)]
        transforms = ["half_pixel", "asymmetric", "pytorch_half_pixel"]
        y = self.g.Resize(
            x,
            np.zeros(0, np.float32),
            scales,
            mode=mode,
            coordinate_transformation_mode=self.r.choice(
                transforms + ["align_corners"] * (mode != "nearest" and min(scales) >= 1)
            ),
            nearest_mode=self.r.choice(
                ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
            ),
        )
        require(min(x.shape[2:]) > 1)
        return y

    @step(4, fixed=[-1])
    def linear(self, x):
        width = self.r.choice([*self.channels, 127])
        y = self.g.MatMul(x, self.g.weight(x.shape[-1], width, fan_in=x.shape[-1]))
        addend = self.r.choice([[width], [1], [3] + [1] * y.rank][: 2 + (y.rank < 5)])
        return self.g.Add(y, self.g.weight(*addend))

    @step(2, ranks=(2, 3, 4))
    def attention(self, x):
        order = [*range(x.rank - 2), x.rank - 1, x.rank - 2]
        require(max(shape[-2] for shape in x.shapes) < 100)
        scores = self.g.MatMul(x, self.g.Transpose(self.g.Tanh(x), perm=order))
        scores = self.g.Mul(scores, 0.5 / x.shape[-1])
        return self.g.MatMul(self.g.Softmax(scores, axis=x.rank - 1), x)

    @step(6)
    def activation(self, x):
        kinds = "Relu Relu Sigmoid Tanh Erf LeakyRelu HardSigmoid Softplus Abs Neg Elu Clip"
        kind = self.r.choice(kinds.split())
        return self.g.node(kind, x, *([-0.5, 1.0] if kind == "Clip" else []))

    @step(3)
    def with_constant(self, x):
        shape = [n if x.is_fixed(a) and self.r.random() < 0.4 else 1 for a, n in enumerate(x.shape)]
        constant = self.g.positive(*shape[self.r.randint(0, x.rank) :])
        kind = self.r.choice(["Add", "Sub", "Mul", "Div", "PRelu"])
        if kind in ("Add", "Sub", "Mul") and self.r.random() < 0.3:
            return self.g.node(kind, constant, x)
        return self.g.node(kind, x, constant)

    @step(6)
    def with_earlier(self, x):
        def fits(other):
            pairs = zip(x.shapes, other.shapes, strict=True)
            return other.rank == x.rank and all(
                all(b in (a, 1) for a, b in zip(*pair, strict=True)) for pair in pairs
            )

        other = self.r.choice([*filter(fits, [*self.tensors, x])])
        return self.g.node(self.r.choice(["Add", "Add", "Mul", "Sub", "Max", "Min"]), x, other)

    @step(3)
    def reduce(self, x):
        kind, axes = "Reduce" + self.r.choice(["Mean", "Sum", "Max", "Min", "L2"]), self.axes(x)
        since, keep = 13 if kind == "ReduceSum" else 18, self.r.random() < 0.7
        y = self.with_axes(kind, x, axes, since, keepdims=int(keep))
        return self.g.Mul(x, self.g.Sigmoid(y)) if keep and self.r.random() < 0.6 else y

    @step(2)
    def softmax(self, x):
        kind = self.r.choice(["Softmax", "LogSoftmax"])
        return self.g.node(kind, x, axis=self.r.randrange(-x.rank, x.rank))

    @step(2)
    def normalise(self, x):
        self.require_spread(x, [-1])
        g = self.g
        if self.r.random() < 0.3:
            x = g.Add(x, float(10 * min(v.std(axis=-1).min() for v in x.values)))
        if g.opset >= 17 and x.is_fixed(-1) and self.r.random() < 0.6:
            return g.layer_norm(x)
        centred = g.Sub(x, self.with_axes("ReduceMean", x, [-1], 18))
        variance = self.with_axes("ReduceMean", g.Pow(centred, 2.0), [-1], 18)
        return g.Div(centred, g.Sqrt(g.Add(variance, 1e-5)))

    @windowed(1)
    def instance_norm(self, x):
        self.require_spread(x, range(2, x.rank))
        scale, shift = self.g.weight(2, x.shape[1])
        return self.g.InstanceNormalization(x, scale, shift)

    @step(3)
    def transpose(self, x):
        return self.g.Transpose(x, perm=self.r.sample(range(x.rank), x.rank))

    @step(3)
    def reshape(self, x):
        """Splits an axis or joins two, with the shape arithmetic that exporters write."""
        g, axis = self.g, self.r.randrange(x.rank)
        if x.is_fixed(axis) and x.rank < 5 and self.r.random() < 0.5:
            middle, end = [self.divisor(x.shape[axis]), -1], axis + 1
        else:
            middle, end = [-1], axis + 2
        shape = g.Shape(x)
        target = g.Concat(g.Slice(shape, [0], [axis]), middle, g.Slice(shape, [end], [9]), axis=0)
        return g.Reshape(x, target)

    @step(3)
    def slice(self, x):
        axes = self.axes(x)[:2]
        steps = self.r.choices([1, 1, 2, 3, -1, -2], k=len(axes))
        starts = [self.r.choice([0, 1, -3] if s > 0 else [-1, -2, 99, 2]) for s in steps]
        ends = [self.r.choice([2**63 - 1, -1, 5] if s > 0 else [-(2**63), 0, -5]) for s in steps]
        return self.g.Slice(x, starts, ends, axes, steps)

    @step(3)
    def concat(self, x):
        axis = self.r.choice([min(1, x.rank - 1), self.r.randrange(x.rank)])

        def others(tensor):
            return [(len(shape), shape[:axis], shape[axis + 1 :]) for shape in tensor.shapes]

        fitting = [tensor for tensor in [*self.tensors, x] if others(tensor) == others(x)]
        parts = [x, *self.r.choices(fitting, k=self.r.randint(1, 2))]
        return self.g.Concat(*self.r.sample(parts, len(parts)), axis=axis)

    @step(1)
    def pad(self, x):
        mode, axes = self.r.choice(["constant", "reflect", "edge"]), self.axes(x)
        pads = [self.r.randrange(min(n, 3)) * (a in axes) for a, n in enumerate(x.shape)]
        return self.g.Pad(x, pads + [self.r.randint(0, pad) for pad in pads], mode=mode)

    @step(1)
    def gather(self, x):
        axis = self.r.randrange(x.rank)
        limit, count = x.shape[axis], self.r.randint(1, 9)
        if self.r.random() < 0.5:
            return self.g.Gather(x, self.g.integers(-limit, limit, count), axis=axis)
        indices = self.some(count, -limit, limit - 1)
        return self.g.Gather(x, self.r.choice([indices, indices[0]]), axis=axis)

    @step(1, ranks=[4], fixed=[1])
    def depth_to_space(self, x):
        require(x.shape[1] % 4 == 0)
        return self.g.DepthToSpace(x, blocksize=2, mode=self.r.choice(["DCR", "CRD"]))

    @step(1)
    def cumulative_sum(self, x):
        return self.g.CumSum(x, self.r.randrange(x.rank), reverse=self.r.randrange(2))

    def try_step(self, x):
        build, ranks, fixed = self.r.choice(STEPS)
        if self.is_large and self.r.random() < 0.2:
            build = self.r.choice([Grower.convolution, Grower.mobile_block, Grower.plain_block])
            ranks, fixed = [4], [1]
        require(x.rank in ranks and all(map(x.is_fixed, fixed)))
        y = build(self, x)
        for before, after in zip(x.values, y.values, strict=True):
            require(0 < after.size <= MAX_ELEMENTS and np.abs(after).max() < 50)
            require(rms(after) > 0.03 * max(rms(before), 0.1))
        return y

    def grow(self):
        """Returns the outputs: each tensor that nothing reads, and now and then another."""
        g, unread = self.g, []
        length = self.r.randint(2, 12)
        while len(self.tensors) <= length:
            x = self.tensors[-1] if self.r.random() < 0.8 else self.r.choice(self.tensors)
            saved = list(g.nodes), list(g.constants), dict(g.inputs)
            try:
                y = self.try_step(x)
            except (UnfitError, *REFUSALS):
                g.nodes, g.constants, g.inputs = saved
                continue
            self.tensors.append(y)
            unread = [t for t in unread if t is not x or self.r.random() < 0.1] + [y]
        return unread


def write_graph(seed, folder):
    generator = random.Random(seed)
    for _ in range(5):
        grower = Grower(seed, generator)
        try:
            return grower.g.write(folder, grower.grow())
        except ort_errors.Fail as error:
            # For some pools, ONNX Runtime infers another shape than its kernel makes.
            if not re.search("ShapeInferenceError|attempting to re-use buffer", str(error)):
                raise
    raise RuntimeError(f"seed {seed} gives no graph")


if __name__ == "__main__":
    first, count = int(sys.argv[1]), int(sys.argv[2])
    for seed in range(first, first + count):
        write_graph(seed, Path(sys.argv[3]))
