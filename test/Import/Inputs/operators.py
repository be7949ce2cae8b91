"""Writes cases for what the standard's own tests leave out: operators.py FOLDER."""

import itertools
import sys
from pathlib import Path

import numpy as np
import onnx
from cases import write_case
from onnx import helper, numpy_helper

FOLDER = Path(sys.argv[1])
random = np.random.default_rng(0)
numbers = itertools.count()


class Fixed:
    """An input that is an initializer."""

    def __init__(self, value):
        self.value = np.asarray(value)


def real(*shape):
    return random.standard_normal(shape, np.float32)


def weights(*shape):
    return Fixed(real(*shape) / 2)


def whole(dtype, low, high, *shape):
    return random.integers(low, high, shape).astype(dtype)


def ints(*values, dtype=np.int32):
    return np.array(values, dtype)


def step(scale, zero, dtype=np.uint8):
    return [Fixed(np.float32(scale)), Fixed(dtype(zero))]


def declare(name, array):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape
    )


def case(operator, inputs, outputs="y", opset=21, tolerance=0, fields=None, **attributes):
    """`outputs` has a letter for each output, and `_` for one that is left out."""
    domain, _, operator = operator.rpartition(".")
    named = {f"x{n}": value for n, value in enumerate(inputs) if value is not None}
    fed = {name: value for name, value in named.items() if not isinstance(value, Fixed)}
    node = helper.make_node(
        operator,
        ["" if value is None else f"x{n}" for n, value in enumerate(inputs)],
        [letter.strip("_") for letter in outputs],
        domain=domain and "com.microsoft",
        **(attributes | (fields or {})),
    )
    graph = helper.make_graph(
        [node],
        operator,
        [declare(*item) for item in fed.items()],
        [onnx.ValueInfoProto(name=letter) for letter in outputs.replace("_", "")],
        [numpy_helper.from_array(named[name].value, name) for name in named if name not in fed],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    write_case(FOLDER / f"{next(numbers)}-{operator}", model, [fed], tolerance=tolerance)


def recurrent_layers():
    for operator, gates, outputs in [("RNN", 1, "yh"), ("GRU", 3, "yh"), ("LSTM", 4, "yhc")]:
        inputs = [real(5, 3, 4), weights(2, gates * 6, 4), weights(2, gates * 6, 6)]
        inputs += [weights(2, gates * 12), ints(5, 2, 1), real(2, 3, 6)]
        layer = {"hidden_size": 6, "direction": "bidirectional"}
        case(operator, inputs, outputs, **layer)
        if operator == "GRU":
            case(operator, inputs, outputs, linear_before_reset=1, clip=0.7, **layer)
        if operator == "LSTM":
            case(operator, [*inputs, real(2, 3, 6), weights(2, 18)], outputs, **layer)
            functions = {"activations": ["HardSigmoid", "Softsign", "Relu"] * 2}
            functions |= {"activation_alpha": [0.3, 0.1], "activation_beta": [0.4, 0.6]}
            case(operator, inputs, outputs, input_forget=1, **functions, **layer)


def standard_operators():
    for equation, shapes in [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("...ij,...jk,k", [(2, 1, 3, 4), (1, 5, 4, 6), (6,)]),
        ("iij,kj->ki", [(3, 3, 4), (2, 4)]),
        ("ab,cd->dab", [(2, 3), (4, 5)]),
    ]:
        case("Einsum", [real(*shape) for shape in shapes], equation=equation)
    for mode, padding, corners in itertools.product(
        ["nearest", "linear"], ["zeros", "border", "reflection"], [0, 1]
    ):
        options = {"mode": mode, "padding_mode": padding, "align_corners": corners}
        case("GridSample", [real(2, 3, 5, 4), 2 * real(2, 6, 7, 2)], **options)
    regions = np.array([[0, 1, 2, 9, 7], [1, -3, 0, 4, 15], [1, 5, 5, 5.5, 5.2]], np.float32)
    case("MaxRoiPool", [real(2, 3, 10, 12), regions], pooled_shape=[3, 2], spatial_scale=0.9)
    boxes, images = regions[:, 1:].copy(), regions[:, 0].astype(np.int64)
    case("RoiAlign", [real(2, 3, 10, 12), boxes, images], output_height=2, output_width=3)
    case("GlobalLpPool", [real(2, 3, 4, 5)], p=3)
    case("MaxPool", [real(2, 3, 7, 6)], "yi", kernel_shape=[3, 2], pads=[1, 0, 1, 1])
    case("Det", [real(3, 5, 5)])
    case("DFT", [real(2, 2048, 2)], inverse=1)
    case("DFT", [real(2, 400, 1)], onesided=1)
    case("Unique", [whole(np.int64, 0, 3, 4, 40)], "yijc", axis=1, sorted=0)
    case("NonZero", [whole(np.int32, 0, 2, 5, 4, 9)])
    case("Pow", [ints(3, -2, 1, -1, 0, 7), ints(5, 7, 99, 101, 3, 0)])
    case("Mod", [ints(7, -7, 7, -7, 0), ints(3, 3, -3, -3, -1)])
    case("Resize", [real(1, 2, 9, 7), None, ints(1, 1, 0.4, 2.3, dtype=np.float32)], mode="cubic")
    for mode in ["reflect", "edge", "wrap"]:
        case("Pad", [real(4, 5), ints(3, 0, 1, 4, dtype=np.int64)], mode=mode)
    for start, end, stride in [(-1, -(2**63), -2), (2**63 - 1, 1, -1), (-99, 2**63 - 1, 3)]:
        bounds = [ints(value, dtype=np.int64) for value in (start, end, 0, stride)]
        case("Slice", [real(8, 2), *bounds[:2], Fixed(bounds[2]), bounds[3]])
        case("Slice", [real(8, 2), *map(Fixed, bounds)])


def fused_operators():
    x = real(2, 5, 16)
    case("ms.Gelu", [x])
    case("ms.QuickGelu", [x])
    case("ms.BiasGelu", [x, weights(16)])
    case("ms.FastGelu", [x, weights(16)])
    case("SimplifiedLayerNormalization", [x, weights(16)])
    skip = [x, real(2, 5, 16), weights(16), weights(16)]
    case("ms.SkipLayerNormalization", [*skip, weights(16)], "y__s", epsilon=1e-5)
    case("ms.SkipSimplifiedLayerNormalization", skip, "y__s", epsilon=1e-5)
    tables = [weights(20, 16), weights(9, 16), weights(2, 16), weights(16), weights(16)]
    mask = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
    ids = [whole(np.int32, 0, 20, 2, 5), whole(np.int32, 0, 2, 2, 5)]
    case("ms.EmbedLayerNormalization", [*ids, *tables, mask], "yms")
    case("ms.FusedMatMul", [x, real(2, 7, 16)], transB=1, alpha=0.5)
    case("ms.FusedMatMul", [real(4, 2, 3), real(2, 4, 5)], transA=1, transBatchA=1)
    activation = {"activation": "LeakyRelu", "activation_alpha": 0.2}
    case("ms.FusedGemm", [real(3, 4), weights(4, 5), weights(5)], **activation)
    activation = {"activation": "Clip", "activation_params": [0.0, 1.5]}
    case("ms.FusedConv", [real(1, 3, 6, 6), weights(4, 3, 3, 3), weights(4)], **activation)


def attention():
    x, projection = real(2, 5, 16), [weights(16, 48), weights(48)]
    mask = np.array([[1, 1, 1, 0, 0], [1, 1, 1, 1, 1]], np.int32)
    for form in [None, mask, ints(3, 5), ints(4, 5, 1, 0)]:
        case("ms.Attention", [x, *projection, form, None, real(1, 4, 5, 5)], num_heads=4)
    past = real(2, 2, 4, 3, 4)
    case("ms.Attention", [x, *projection, None, past], "yp", num_heads=4, unidirectional=1)
    sizes = {"num_heads": 2, "qkv_hidden_sizes": [8, 8, 32], "scale": 0.3}
    case("ms.Attention", [x, *projection], **sizes)
    inputs = [real(2, 3, 16), x, real(2, 5, 16), weights(48)]
    case("ms.MultiHeadAttention", [*inputs, mask], num_heads=4)
    case("ms.MultiHeadAttention", [*inputs, None, None, *past], "ykv", num_heads=4)

    angles = real(12, 8)
    caches = [Fixed(np.cos(angles)), Fixed(np.sin(angles))]
    case("ms.RotaryEmbedding", [real(2, 5, 32), whole(np.int64, 0, 12, 2, 5), *caches])
    case("ms.RotaryEmbedding", [real(2, 2, 5, 16), ints(3, dtype=np.int64), *caches], interleaved=1)
    for length, earlier, options in [
        (5, 0, {"do_rotary": 1}),
        (1, 6, {"do_rotary": 1, "rotary_interleaved": 1, "softcap": 2.0}),
        (3, 4, {"local_window_size": 3}),
    ]:
        inputs = [real(1, length, 64), real(1, length, 32), real(1, length, 32)]
        inputs += [*real(2, 1, 2, earlier, 16), ints(earlier + length - 1)]
        inputs += [np.array(earlier + length, np.int32), *caches]
        case("ms.GroupQueryAttention", inputs, "ykv", num_heads=4, kv_num_heads=2, **options)


def quantised_operators():
    def pixels(*shape):
        return whole(np.uint8, 0, 128, *shape)

    # These scales keep results away from ties, which the two sides may round differently.
    x, out = [pixels(1, 4, 5, 5), *step(0.0313, 60)], step(0.0471, 100)
    other = [pixels(1, 4, 5, 5), *step(0.0191, 20)]
    case("ms.QLinearAdd", [*x, *other, *out])
    case("ms.QLinearMul", [*x, *other, *out])
    case("ms.QLinearSigmoid", [*x, *step(0.0041, 0)])
    case("ms.QLinearLeakyRelu", [*x, *out], alpha=0.21)
    case("ms.QLinearSoftmax", [*x, *step(1 / 256, 0)], tolerance=1, axis=1, fields={"opset": 13})
    case("ms.QLinearSoftmax", [*x, *step(1 / 256, 0)], tolerance=1, axis=2, fields={"opset": 11})
    case("ms.QLinearWhere", [real(1, 4, 5, 5) > 0, *x, *other, *out])
    case("ms.QLinearConcat", [*out, *x, *other], axis=1)
    case("ms.QLinearAveragePool", [*x, *out], kernel_shape=[3, 3])
    case("ms.QLinearGlobalAveragePool", [*x, *out], channels_last=1)
    scales = Fixed(random.uniform(0.001, 0.003, 6).astype(np.float32))
    filters, zeros = whole(np.int8, -64, 64, 6, 2, 3, 3), Fixed(np.zeros(6, np.int8))
    bias = Fixed(whole(np.int32, -999, 999, 6))
    case("QLinearConv", [*x, Fixed(filters), scales, zeros, *out, bias], group=2, pads=[1] * 4)
    matrix = Fixed(whole(np.int8, -64, 64, 8, 6))
    case("ms.QGemm", [pixels(3, 8), *x[1:], matrix, scales, zeros, bias, *out])
    case("ms.DynamicQuantizeMatMul", [real(2, 3, 8), matrix, scales, zeros, weights(6)])
    case("ms.MatMulIntegerToFloat", [pixels(3, 8), matrix, x[1], scales, x[2], zeros])
    lone = [Fixed(np.float32([0.02])), Fixed(np.uint8([3]))]
    case("QLinearMatMul", [pixels(8), *lone, Fixed(pixels(8)), *lone, *step(0.37, 1)])
    heads = [pixels(2, 5, 2), Fixed(whole(np.int8, -64, 64, 2, 6)), weights(6), x[1], scales]
    case("ms.QAttention", [*heads, ints(5, 3), x[2], zeros], num_heads=2)
    gates = [Fixed(whole(np.int8, -64, 64, 2, depth, 12)) for depth in (4, 3)]
    for shape in [2], [2, 12]:
        each = [Fixed(random.uniform(0.005, 0.01, shape).astype("f")), Fixed(np.zeros(shape, "i1"))]
        inputs = [real(5, 2, 4), *gates, weights(2, 24), *[None] * 4, *each, *each]
        # ONNX Runtime also rounds each step's input and state to 8 bits.
        layer = {"hidden_size": 3, "direction": "bidirectional"}
        case("ms.DynamicQuantizeLSTM", inputs, "yhc", tolerance=2e-2, **layer)
    packed = [real(2, 3, 40), Fixed(whole(np.uint8, 0, 256, 6, 3, 8)), weights(6, 3)]
    for zero in [None, Fixed(whole(np.uint8, 0, 256, 6, 2))]:
        case("ms.MatMulNBits", [*packed, zero], K=40, N=6, bits=4, block_size=16)


recurrent_layers()
standard_operators()
fused_operators()
attention()
quantised_operators()
