"""Writes the cases of one suite: layers.py SUITE FOLDER [CASE...]."""

import sys
from itertools import product
from pathlib import Path

import numpy as np
from graph import Graph
from onnx import TensorProto

# Dynamic axes. The first size is also the static one.
N, H, W, L = (1, 2, 1), (14, 7, 23), (19, 8, 33), (37, 1, 70)
SUITES = {}


def case(suite, *variants):
    """Registers a builder once for each tuple of arguments."""

    def register(build):
        for variant in variants or [()]:
            arguments = variant if isinstance(variant, tuple) else (variant,)
            name = "-".join([build.__name__, *map(str, arguments)])
            SUITES.setdefault(suite, []).append((name, build, arguments))

    return register


@case(
    "convolutions",
    *[(3, 13, 3, 2), (3, 64, 7, 2), (13, 127, 1, 1), (127, 13, 3, 1), (64, 64, 3, 1)],
    *[(32, 48, 1, 2), (16, 1, 5, 1), (1, 16, 3, 1), (3, 40, 4, 4), (80, 96, 3, 2)],
)
def dense(g, inputs, outputs, kernel, stride):
    return g.Relu(g.conv(g.input(N, inputs, H, W), outputs, kernel, strides=[stride] * 2))


@case("convolutions", (13, 3, 1), (127, 3, 2), (32, 5, 1), (48, 7, 1), (24, 5, 2))
def depthwise(g, channels, kernel, stride):
    x = g.conv(g.input(N, 5, H, W), channels, 1)
    return g.conv(g.Clip(g.depthwise(x, kernel, strides=[stride] * 2), 0.0, 6.0), 7, 1)


@case("convolutions", (26, 39, 13), (64, 64, 2), (12, 24, 12), (48, 48, 6))
def grouped(g, inputs, outputs, group):
    x = g.conv(g.input(N, 3, H, W), inputs, 1)
    return g.batch_norm(g.conv(x, outputs, 3, group, dilations=[1, 2], pads=[0, 3, 2, 1]))


@case("convolutions", (2, 2, 2), (3, 1, 0), (2, 5, 1))
def dilated(g, down, across, pad):
    x = g.conv(g.input(N, 3, (31, 7, 23), (40, 11, 33)), 32, 1)
    return g.Relu(g.conv(x, 48, 3, dilations=[down, across], pads=[pad] * 4))


@case(
    "convolutions", ("3", 1), ("3", 3), ("3x1", 1), ("1x3", 2), ("3x7", 2), ("5x3", 1), ("3x3x3", 1)
)
def three_taps(g, kernel, dilation):
    kernel = [int(taps) for taps in kernel.split("x")]
    image = {1: [(301, 9, 70)], 2: [(22, 14, 31), (25, 16, 13)], 3: [5, H, 12]}[len(kernel)]
    x = g.conv(g.input(N, 3, *image), 40, 1)
    y = g.conv(x, 50, kernel, dilations=[dilation] * len(kernel))
    return g.conv(g.Relu(y), 5, 1)


@case("convolutions", (8, 8, 39), (8, 1, 5), (3, 1, 3), (33, 1, 3))
def thin_window(g, inputs, outputs, width):
    x = g.conv(g.input(N, 3, H, (75, 8, 33)), inputs, 1)
    y = g.conv(x, outputs, [3, width])
    return g.Div(g.Mul(y, g.Clip(g.Add(y, 3.0), 0.0, 6.0)), 6.0), g.Sigmoid(y)


@case("convolutions", 1, 3)
def other_ranks(g, rank):
    x = g.input(N, 13, *([L] if rank == 1 else [5, H, 6]))
    return g.conv(g.depthwise(g.conv(x, 20, 3), 3), 13, 2, strides=[2] * rank)


@case("convolutions", (2, 2, 1), (4, 2, 1), (3, 1, 1), (3, 3, 2))
def transposed(g, kernel, stride, group):
    x = g.conv(g.input(N, 3, H, 9), 14, 1)
    y = g.deconv(x, 26, kernel, group, strides=[stride] * 2, pads=[1, 0, 0, 1])
    return g.Relu(g.batch_norm(y))


@case("convolutions", *product([2, 4, 8, 24, 40], [1, 3]))
def few_outputs(g, outputs, kernel):
    return g.conv(g.conv(g.conv(g.input(N, 3, H, W), 35, 1), outputs, kernel), 20, 1)


@case("convolutions")
def detection_head(g):
    x = g.Relu(g.conv(g.input(N, 3, 21, 18), 48, 1))
    head = g.Transpose(g.conv(x, 42, 3), perm=[0, 2, 3, 1])
    return g.Softmax(g.Reshape(head, [0, -1, 7]))


@case("convolutions", 1, 3)
def half_model(g, kernel):
    def conv(x, outputs, kernel):
        depth = x.shape[1]
        weights = g.weight(outputs, depth, kernel, kernel, fan_in=depth * kernel**2)
        return g.Conv(x, weights.astype(np.float16), pads=[kernel // 2] * 4)

    return conv(g.Relu(conv(g.input(N, 20, H, W, dtype=np.float16), 48, kernel)), 32, 3)


@case("convolutions")
def weights_as_input(g):
    return g.Conv(g.input(N, 13, H, W), g.input(21, 13, 3, 3), g.input(21), pads=[1] * 4)


@case("convolutions")
def one_pixel(g):
    return g.conv(g.depthwise(g.conv(g.input(N, 127, 1, 1), 40, 3), 5), 13, 1)


@case("convolutions")
def infinity_stays_local(g):
    def make(shape):
        x = g.random.standard_normal(shape)
        x[:, 12, 0, -1] = np.inf
        return x

    return g.depthwise(g.input(N, 13, H, W, make=make), 3)


@case("products", (1, 127, 13), (13, 1, 127), (127, 13, 1), (70, 300, 130), (5, 1100, 33))
def linear(g, rows, depth, width):
    return g.Gelu(g.linear(g.input((rows, 1, 9), depth), width))


@case("products", *product([0, 1], [0, 1]))
def gemm(g, left, right):
    a, b = g.input(*([127, L] if left else [L, 127])), g.input(*([W, 127] if right else [127, W]))
    return g.Gemm(a, b, g.input(W), alpha=0.5, beta=2.0, transA=left, transB=right)


@case("products")
def broadcast_batches(g):
    return g.MatMul(g.input(N, 1, 3, L, H), g.input(2, 1, H, 13))


@case("products")
def vectors(g):
    v = g.input(127)
    return g.MatMul(g.input(N, L, 127), v), g.MatMul(v, g.input(127, W)), g.MatMul(v, v)


@case("products")
def half_sums_round(g):
    x = g.input(N, 64, make=lambda shape: g.random.uniform(0, 60, shape), dtype=np.float16)
    y = g.MatMul(x, g.random.uniform(20, 50, (64, 20)).astype(np.float16))
    return y, g.IsInf(y)


@case("convolutions")
def tasks_in_padding(g):
    x = g.Tanh(g.input(1, 3, 5, 2, (2, 1, 13)))
    x = g.conv(x, 36, [3, 2, 2], dilations=[1, 1, 5], pads=[1, 1, 3, 1, 2, 4], strides=[1, 2, 2])
    y = g.conv(x, 2, [1, 2, 3], pads=[2, 2, 2, 2, 0, 0], strides=[3, 3, 3])
    return g.Concat(y, g.Relu(y), axis=-1)


@case("products")
def widening_addend(g):
    return g.Add(g.MatMul(g.input(1, 13), g.weight(13, 20)), g.input(N, L, 20))


@case("products")
def padded_batch(g):
    x = g.Pad(g.Unsqueeze(g.input(64, 3), [0]), [2, 0, 0, 5, 0, 0])
    return g.MatMul(x, g.weight(3, 1))


@case("products")
def chain_that_drops_its_tail(g):
    y = g.Reshape(g.MatMul(g.weight(256, 64, fan_in=64), g.input(4, 64, 512)), [16, 64, 512])
    return g.MatMul(g.Slice(y, [0], [-1]), g.weight(512, 32, fan_in=512))


@case("products")
def integer_product(g):
    a = g.integers(0, 256, L, 127, dtype=np.uint8)
    return g.MatMulInteger(a, g.random.integers(0, 256, (127, 13), np.uint8), np.uint8(3))


SHAPES = {1: [L], 2: [L, 13], 3: [N, 127, W], 4: [N, 13, H, W], 5: [N, 3, 5, H, 7]}


@case("reductions", *SHAPES)
def reduce(g, rank):
    x = g.input(*SHAPES[rank])
    return (
        g.ReduceL2(x),
        g.ReduceMax(x, [0], keepdims=0),
        g.ReduceMean(x, [-1]),
        g.ReduceMin(x, list(range(0, rank, 2))),
        g.ArgMax(x, axis=rank // 2),
    )


@case("reductions", *SHAPES)
def softmax(g, rank):
    x = g.Mul(g.input(*SHAPES[rank]), 30.0)
    return g.Softmax(x), g.LogSoftmax(x, axis=rank // 2)


@case("reductions", 13, 127, 768)
def layer_norm(g, width):
    return g.layer_norm(g.Add(g.input(N, L, width), 30.0))


@case("reductions")
def norms_after_convolution(g):
    x = g.conv(g.input(N, 3, H, W), 26, 3)
    last = g.Transpose(g.layer_norm(g.Transpose(x, perm=[0, 2, 3, 1])), perm=[0, 3, 1, 2])
    return g.conv(last, 5, 1), g.InstanceNormalization(x, g.weight(26), g.weight(26))


@case("reductions")
def long_sums(g):
    """A lone accumulator would pass 2**24 and round; ONNX Runtime's four stay exact."""
    x = g.input(1, 1, (700, 9, 300), 700, make=lambda shape: np.full(shape, 63))
    return g.GlobalAveragePool(g.Conv(x, np.sign(g.weight(16, 1, 1, 1))))


@case("reductions")
def pool_of_padding(g):
    x = g.Pad(g.input(1, 4, (0, 3, 9), (3, 20, 5)), [0, 0, 2, 2, 0, 0, 2, 2])
    return g.MaxPool(g.Exp(x), kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)


@case("reductions", *product(["MaxPool", "AveragePool"], [13, 64]))
def pool(g, kind, channels):
    x = g.conv(g.input(N, 3, H, W), channels, 3)
    return (
        g.node(kind, x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
        g.conv(g.node(kind, x, kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1), 9, 1),
        g.node("Global" + kind, x),
    )


@case("maps", *SHAPES)
def broadcasts(g, rank):
    shape = SHAPES[rank]
    x, last = g.input(*shape), g.input(shape[-1])
    even = g.input(*[1 if axis % 2 else extent for axis, extent in enumerate(shape)])
    return g.Where(g.Less(x, last), g.Mul(g.Sub(x, even), last), g.Max(even, 0.5))


@case("maps")
def functions(g):
    x = g.input(N, 13, W)
    unit, positive = g.Tanh(x), g.Exp(x)
    kinds = "Erf Sigmoid Softplus Sin Cos Atan Sinh Cosh Asinh Mish HardSwish Elu Round Sign"
    return [
        *(g.node(kind, x) for kind in kinds.split()),
        *(g.node(kind, g.Mul(unit, 0.9)) for kind in ["Asin", "Acos", "Atanh", "Tan"]),
        *(g.node(kind, positive) for kind in ["Log", "Sqrt", "Reciprocal"]),
        g.Pow(positive, unit),
        g.Mod(x, g.input(W), fmod=1),
    ]


@case("maps")
def special_values(g):
    specials = [0.0, -0.0, 1.0, -1.0, 200.0, -200.0, np.inf, -np.inf, np.nan]
    x = g.input(L, 13, make=lambda shape: g.random.choice(specials, shape))
    kinds = ["Exp", "Log", "Sqrt", "Tanh", "Erf", "Sin", "Abs", "IsNaN", "IsInf"]
    return [g.node(kind, x) for kind in kinds]


@case("maps", "int8", "uint8", "int32", "int64")
def integers(g, dtype):
    x, y = g.integers(0, 120, L, 13, dtype=dtype), g.integers(1, 9, 13, dtype=dtype)
    real = g.Cast(x, to=TensorProto.FLOAT)
    return g.Mod(x, y), g.Greater(x, y), g.Max(x, y), g.BitwiseXor(x, y), g.Transpose(real)


@case("maps", "FLOAT16", "DOUBLE")
def other_floats(g, kind):
    x = g.Cast(g.input(N, L, 13), to=getattr(TensorProto, kind))
    return g.Softmax(g.MatMul(x, g.Transpose(x, perm=[0, 2, 1]))), g.Tanh(x)


@case("maps", *SHAPES)
def views(g, rank):
    x = g.input(*SHAPES[rank])
    return (
        g.Transpose(g.Relu(x)),
        g.Slice(x, [-1], [-99], [-1], [-2]),
        g.Concat(g.Neg(x), x, g.Abs(x), axis=rank // 2),
        g.Pad(x, [1] * rank + [2] * rank, 0.5),
        g.Pad(x, [2] * rank + [1] * rank, mode="edge"),
        g.Reshape(g.Transpose(x), [-1]),
        g.Tile(x, [2] * rank),
    )


@case("maps", "nearest", "linear", "cubic")
def resize(g, mode):
    x = g.conv(g.input(N, 3, H, W), 13, 1)
    twice = g.Resize(x, None, [1.0, 1.0, 2.0, 2.0], mode=mode)
    return g.conv(twice, 5, 3), g.Resize(x, None, [1.0, 1.0, 0.75, 1.5], mode=mode)


@case("maps")
def gathers(g):
    x = g.input(N, 13, W)
    return (
        g.layer_norm(g.Gather(g.weight(50, 127), g.integers(-50, 50, N, L))),
        g.Gather(x, g.integers(-8, 8, L), axis=2),
        g.GatherElements(x, g.integers(0, 13, N, 5, W), axis=1),
    )


@case("maps")
def rounding(g):
    values = [-2.5, -1.5, -0.5, 0.49999997, 0.5, 1.5, 2.5, 3.7, 2**23 - 0.5, 2**23 + 1, np.inf]
    x = g.input(N, 33, make=lambda shape: np.resize(values, shape))
    return g.Sub(g.Round(x), g.Floor(x))


@case("maps")
def empty(g):
    x = g.input((0, 3, 0), 13)
    return g.linear(x, 5), g.ReduceSum(x, [0]), g.Concat(x, g.input(2, 13), axis=0)


@case("serial", "none", "add", "max")
def scatter(g, reduction):
    x = g.input(L, 13)
    at, updates = g.integers(-13, 13, L, W), g.input(L, W)
    return g.ScatterElements(g.Relu(x), at, updates, axis=1, reduction=reduction)


@case("serial")
def scatter_rows(g):
    at = g.integers(0, 7, L, 1)
    return g.ScatterND(g.input(H, 127), at, g.input(L, 127), reduction="add")


@case("serial")
def cumulative_sums(g):
    x = g.input(N, 13, W)
    return g.CumSum(x, 2), g.Relu(g.CumSum(x, 1, exclusive=1, reverse=1))


@case("serial", *product([1, 5, 8], [0, 1]))
def top_k(g, count, largest):
    ties = g.integers(0, 6, N, W, 13, dtype=np.float32)
    return g.TopK(ties, [count], axis=1, largest=largest, results=2)


@case("serial", 3, 1000)
def suppression(g, limit):
    boxes = g.input(N, L, 4, make=lambda shape: g.random.uniform(0, 1, shape))
    return g.NonMaxSuppression(boxes, g.input(N, 3, L), [limit], [0.3], [-0.5])


@case("serial")
def data_dependent_size(g):
    x = g.input(H, 13)
    rows = g.Compress(x, g.Greater(g.input(H), 0.0), axis=0)
    return g.NonZero(g.Relu(x)), g.linear(rows, 20)


@case("serial", ("LSTM", 4), ("GRU", 3))
def recurrent(g, kind, gates):
    weights = [g.weight(2, gates * 13, depth, fan_in=depth) for depth in (20, 13)]
    operands = g.input(H, N, 20), *weights, g.weight(2, gates * 26)
    return g.node(kind, *operands, hidden_size=13, direction="bidirectional", results=2)


@case("blocks", 13, 64)
def residual(g, channels):
    x = g.Relu(g.batch_norm(g.conv(g.input(N, 3, H, W), channels, 3, bias=False)))
    y = g.conv(g.Relu(g.conv(x, channels, 3)), channels, 3)
    pooled = g.GlobalAveragePool(g.Relu(g.Add(x, y)))
    return g.Gemm(g.Flatten(pooled), g.weight(10, channels), g.weight(10), transB=1)


@case("blocks", (13, 1), (24, 2), (32, 1))
def inverted_residual(g, channels, stride):
    x = g.conv(g.input(N, 3, (40, 7, 23), W), channels, 3)
    y = g.depthwise(g.HardSwish(g.conv(x, channels * 6, 1)), 3, strides=[stride] * 2)
    y = g.conv(g.Clip(y, 0.0, 6.0), channels, 1)
    return g.Add(x, y) if stride == 1 else y


@case("blocks", (32, 48), (96, 24))
def winograd_chain(g, inputs, outputs):
    x = g.Relu(g.conv(g.input((1, 2, 1), 3, (61, 18, 3), (70, 33, 2)), inputs, 1))
    y = g.Relu(g.conv(x, outputs, 3))
    return g.conv(g.MaxPool(y, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4), 8, 1)


@case("blocks")
def squeeze_and_excite(g):
    x = g.depthwise(g.conv(g.input(N, 3, H, W), 127, 1), 5)
    x = g.Mul(x, g.Sigmoid(x))
    gate = g.conv(g.Relu(g.conv(g.ReduceMean(x, [2, 3]), 13, 1)), 127, 1)
    return g.conv(g.Mul(x, g.HardSigmoid(gate)), 24, 1)


@case("blocks", 26, 64, 116)
def shuffle(g, channels):
    x = g.conv(g.input(N, 3, 9, 11), channels, 3)
    for _ in range(2):
        kept, changed = g.Split(x, axis=1, num_outputs=2, results=2)
        changed = g.Relu(g.conv(g.depthwise(changed, 3), channels // 2, 1))
        groups = g.Reshape(g.Concat(kept, changed, axis=1), [-1, 2, channels // 2, 9, 11])
        x = g.Reshape(g.Transpose(groups, perm=[0, 2, 1, 3, 4]), [-1, channels, 9, 11])
    return g.conv(x, 13, 1)


@case("blocks", 16, 21)
def dense_block(g, growth):
    features = [g.conv(g.input(N, 3, H, W), 32, 3)]
    for _ in range(3):
        x = g.Relu(g.batch_norm(g.Concat(*features, axis=1)))
        features.append(g.conv(g.conv(x, 40, 1), growth, 3))
    return g.conv(g.Concat(*features, axis=1), 13, 1), g.MaxPool(features[1], kernel_shape=[2, 2])


@case("blocks")
def mixed_kernels(g):
    halves = g.Split(g.conv(g.input(N, 3, H, W), 40, 1), axis=1, num_outputs=2, results=2)
    x = g.batch_norm(g.Concat(g.depthwise(halves[0], 3), g.conv(halves[1], 17, 5), axis=1))
    return g.conv(g.Mul(x, g.Sigmoid(x)), 13, 1)


@case("blocks", (True, 1), (False, 4))
def excited_expansion(g, bias, group):
    x = g.Relu(g.conv(g.input(N, 3, H, W), 8, 3, strides=[2, 2]))
    wide = g.conv(g.Relu(g.depthwise(x, 3)), 40, 1, group, bias)
    gate = g.Sigmoid(g.conv(g.Relu(g.conv(g.GlobalAveragePool(wide), 6, 1)), 40, 1))
    return g.Add(wide, g.Mul(wide, gate))


@case("blocks")
def large_average(g):
    """The sums are beyond fp16's range, though no mean is."""
    x = g.input(N, 4, (112, 5, 90), 112, make=lambda shape: g.random.uniform(0, 40, shape))
    return g.GlobalAveragePool(g.conv(x, 20, 1))


@case("blocks")
def grouped_shuffle(g):
    x = g.Relu(g.conv(g.conv(g.input(N, 3, 9, 11), 60, 1), 120, 1, group=3))
    x = g.Transpose(g.Reshape(x, [-1, 3, 40, 9, 11]), perm=[0, 2, 1, 3, 4])
    return g.LRN(g.depthwise(g.Reshape(x, [-1, 120, 9, 11]), 3), size=5, alpha=0.5, beta=0.6)


@case("blocks")
def branches(g):
    x = g.Relu(g.conv(g.input(N, 3, H, W), 13, 3))
    pooled = g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4)
    joined = g.Concat(g.Relu(g.conv(x, 20, 1)), x, g.conv(x, 32, 3), pooled, axis=1)
    head = g.Transpose(g.conv(joined, 12, 1), perm=[0, 2, 3, 1])
    return (
        g.Softmax(g.Reshape(head, [0, -1, 4])),
        joined,
        g.DepthToSpace(g.conv(x, 12, 3), blocksize=2, mode="CRD"),
    )


@case("blocks", (3, 13), (2, 64))
def transformer(g, heads, depth):
    x = g.input(N, L, heads * depth)
    normal = g.layer_norm(x)
    q, k, v = (
        g.Transpose(g.Reshape(g.linear(normal, heads * depth), [0, 0, heads, depth]), perm=order)
        for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
    )
    scores = g.Add(g.Mul(g.MatMul(q, k), depth**-0.5), g.input(N, 1, 1, L))
    mixed = g.Transpose(g.MatMul(g.Softmax(scores), v), perm=[0, 2, 1, 3])
    x = g.Add(x, g.linear(g.Reshape(mixed, [0, 0, -1]), heads * depth))
    return g.Add(x, g.linear(g.Gelu(g.linear(g.layer_norm(x), 127)), heads * depth))


@case("crossed", (192, 160), (256, 97), (383, 112), (2048, 130))
def wide_layers(g, depth, width):
    x = g.input(N, (150, 1, 39), depth)
    return g.Add(x, g.linear(g.Gelu(g.linear(g.layer_norm(x), width)), depth))


@case("crossed", (96, 192, 3, 2, 1), (128, 256, 1, 2, 1), (256, 256, 3, 1, 1), (512, 512, 1, 1, 2))
def wide_convolution(g, inputs, outputs, kernel, stride, group):
    x = g.Relu(g.conv(g.input(N, 5, (28, 3, 17), (27, 8, 30)), inputs, 1))
    y = g.conv(x, outputs, kernel, group, strides=[stride] * 2)
    return g.conv(g.Relu(y), 7, 1)


if __name__ == "__main__":
    for name, build, arguments in SUITES[sys.argv[1]]:
        if sys.argv[3:] and name not in sys.argv[3:]:
            continue
        graph = Graph(name)
        graph.write(Path(sys.argv[2]), build(graph, *arguments))
