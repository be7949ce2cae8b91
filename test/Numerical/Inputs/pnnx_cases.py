"""Converts PyTorch's layers with pnnx, as cases for nnc-numerical: pnnx_cases.py FOLDER.

The outputs come from ncnn. It needs PyTorch and pnnx, so no test runs it.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pnnx
import torch
from ncnn_cases import write_ncnn_case
from torch import nn
from torch.jit._trace import trace
from torch.nn import functional as F  # noqa: N812 (PyTorch's own habit)

PNNX = Path(pnnx.__file__).with_name("pnnx")
VECTOR, ROWS, SIGNAL = (1, 26), (1, 7, 12), (1, 6, 19)
IMAGE, VOLUME, GRID = (1, 12, 9, 14), (1, 4, 5, 6, 7), (1, 5, 8, 2)
ACTIVATIONS = """CELU ELU GELU Hardshrink Hardsigmoid Hardswish Hardtanh LeakyReLU LogSigmoid Mish
    ReLU ReLU6 SELU SiLU Sigmoid Softplus Softshrink Tanh"""
UNARY = """abs acos asin asinh atan atanh ceil cos cosh erf exp expm1 floor log1p neg reciprocal
    round sign sin sinh square tan trunc"""
BINARY = "add atan2 div floor_divide fmod logaddexp maximum minimum mul remainder"


class Call(nn.Module):
    """Applies a function to some layers or weights, and then the inputs."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ParameterList(parts)

    def forward(self, *inputs):
        return self.function(*self.parts, *inputs)


def weight(*shape):
    return nn.Parameter(torch.randn(shape))


def spectrum(x):
    window = torch.hann_window(16)
    return torch.view_as_real(torch.stft(x, 16, 4, window=window, return_complex=True))


def waveform(x):
    return torch.istft(torch.view_as_complex(x), 16, 4, window=torch.hann_window(16))


def paste(x, patch):
    x = x.clone()
    x[:, :, 2:5, 1:5] = patch
    return x


def rotate(x, cosine, sine):
    first, second = torch.tensor_split(x, (4,), dim=-1)
    return x * cosine + torch.cat((-second, first), dim=-1) * sine


def convolutions():
    for rank, shape in enumerate([SIGNAL, IMAGE, VOLUME], 1):
        forward, backward = (getattr(nn, f"{kind}{rank}d") for kind in ("Conv", "ConvTranspose"))
        channels = shape[1]
        yield forward(channels, 10, 3, stride=2, padding=1), shape
        yield forward(channels, 5, 2, dilation=2, padding="same", bias=False), shape
        yield nn.Sequential(forward(channels, 8, 3, groups=2), nn.LeakyReLU(0.2)), shape
        yield backward(channels, 5, 3, stride=2, padding=1, output_padding=1), shape
        yield backward(channels, channels, 2, stride=2, groups=channels), shape
    yield nn.Conv2d(12, 4, 3, padding=1, padding_mode="reflect"), IMAGE
    yield F.conv2d, IMAGE, (5, 12, 3, 3)
    yield F.conv1d, SIGNAL, (5, 6, 3)
    yield F.conv_transpose2d, IMAGE, (12, 5, 2, 2)


def windows():
    for rank, shape in enumerate([SIGNAL, IMAGE, VOLUME], 1):
        yield getattr(nn, f"MaxPool{rank}d")(3, 2, 1, ceil_mode=True), shape
        yield getattr(nn, f"AvgPool{rank}d")(3, 2, 1), shape
        yield getattr(nn, f"AvgPool{rank}d")(2, ceil_mode=True, count_include_pad=False), shape
        yield getattr(nn, f"AdaptiveAvgPool{rank}d")(1), shape
        yield getattr(nn, f"AdaptiveMaxPool{rank}d")(4), shape
    yield nn.Upsample(scale_factor=2), IMAGE
    yield nn.Upsample(scale_factor=1.5, mode="bilinear"), IMAGE
    yield nn.Upsample((13, 8), mode="bicubic", align_corners=True), IMAGE
    yield nn.Upsample(30, mode="linear"), SIGNAL
    yield lambda x, y: F.interpolate(x, y.shape[2:], mode="bilinear") + y, IMAGE, (1, 12, 5, 20)
    yield lambda x, grid: F.grid_sample(x, grid, align_corners=False), IMAGE, GRID
    yield lambda x, grid: F.grid_sample(x, grid, "bicubic", "reflection", True), IMAGE, GRID
    yield nn.Unfold(3, padding=1, stride=2), IMAGE
    yield nn.Fold((5, 6), 2), (1, 12, 20)
    yield spectrum, (1, 80)
    yield waveform, (1, 9, 11, 2)


def products():
    yield nn.Linear(26, 9), VECTOR
    yield nn.Linear(12, 9), ROWS
    yield nn.Linear(14, 9, bias=False), IMAGE
    yield torch.matmul, IMAGE, (1, 12, 14, 5)
    yield lambda x, y: x @ y.transpose(-1, -2), ROWS, ROWS
    yield torch.addmm, (7, 5), (7, 12), (12, 5)
    yield lambda x, y: torch.einsum("ijk,ikl->ilj", x, y), (3, 4, 5), (3, 5, 6)
    yield nn.Embedding(12, 10), "tokens"
    attention = nn.MultiheadAttention(12, 3, batch_first=True)
    yield Call(lambda m, x: m(x, x, x, need_weights=False)[0], attention), ROWS
    attention = nn.MultiheadAttention(12, 2, kdim=19, vdim=19, batch_first=True)
    yield Call(lambda m, x, y: m(x, y, y, need_weights=False)[0], attention), ROWS, SIGNAL
    yield nn.TransformerEncoderLayer(12, 3, 20, batch_first=True), ROWS
    yield F.scaled_dot_product_attention, *[(1, 3, 5, 8)] * 3
    yield F.scaled_dot_product_attention, *[(1, 3, 5, 8)] * 3, (1, 3, 5, 5)
    yield rotate, (3, 5, 8), (1, 5, 8), (1, 5, 8)
    for cell in nn.RNN, nn.GRU, nn.LSTM:
        layer = cell(12, 5, num_layers=2, batch_first=True, bidirectional=True)
        yield Call(lambda m, x: m(x)[0], layer), ROWS
    yield Call(lambda m, x: m(x)[0], nn.LSTM(12, 8, proj_size=3, batch_first=True)), ROWS


def normalisations():
    yield nn.BatchNorm1d(6), SIGNAL
    yield nn.BatchNorm2d(12), IMAGE
    yield nn.GroupNorm(3, 12), IMAGE
    yield nn.InstanceNorm2d(12, affine=True), IMAGE
    yield nn.LayerNorm(12), ROWS
    yield nn.LayerNorm((9, 14)), IMAGE
    yield nn.RMSNorm(12, eps=1e-5), ROWS
    yield nn.LocalResponseNorm(3, alpha=0.5), IMAGE
    yield F.normalize, IMAGE
    yield nn.Softmax(1), IMAGE
    yield nn.LogSoftmax(-1), ROWS
    for function in torch.sum, torch.mean, torch.amax, torch.amin, torch.logsumexp:
        yield lambda x, function=function: function(x, (1, 3), keepdim=True), IMAGE
    yield lambda x: x.prod(1), ROWS
    yield lambda x: torch.norm(x, dim=2), IMAGE
    yield lambda x: x.cumsum(2), IMAGE


def arithmetic():
    for name in ACTIVATIONS.split():
        yield getattr(nn, name)(), ROWS
    yield nn.GELU("tanh"), ROWS
    yield nn.GLU(1), IMAGE
    yield nn.PReLU(12), IMAGE
    for name in UNARY.split():
        yield getattr(torch, name), ROWS
    for function in torch.acosh, torch.log, torch.log10, torch.rsqrt, torch.sqrt:
        yield lambda x, function=function: function(x + 3), ROWS
    for name in BINARY.split():
        yield getattr(torch, name), IMAGE, (1, 12, 1, 1)
    yield lambda x, y: (x + 2) ** y, ROWS, ROWS
    yield lambda x: 2 / (3 - x), ROWS
    yield lambda x, y: 0.5 * x + 2 * y, IMAGE, IMAGE
    yield Call(torch.sub, weight(14)), IMAGE


def movement():
    yield lambda x, y: torch.cat((x, y, x), 2), IMAGE, IMAGE
    yield lambda x, y: torch.stack((x, y), 2), ROWS, ROWS
    yield lambda x: x.chunk(3, 1), IMAGE
    yield lambda x: x.split((2, 7), 2), IMAGE
    yield lambda x: x.unbind(1), (1, 3, 4, 5)
    yield lambda x: x[:, 2:-3, :, 4:], IMAGE
    yield lambda x: x[:, :, 3], IMAGE
    yield lambda x: x.roll((2, -3), (2, 3)), IMAGE
    yield lambda x: x.flip(1, 3), IMAGE
    yield lambda x: x.permute(2, 0, 3, 1), VOLUME[1:]
    yield lambda x: x.reshape(1, -1, 7, 6), IMAGE
    yield lambda x: x.flatten(1), IMAGE
    yield lambda x: x.unsqueeze(2), ROWS
    yield lambda x: x.squeeze(2), (1, 5, 1, 7)
    yield lambda x: x.repeat(1, 2, 3), ROWS
    yield lambda x: x.expand(1, 5, 4, 7), (1, 5, 1, 7)
    yield lambda x: torch.diag(x, 1), (5, 7)
    yield paste, IMAGE, (1, 12, 3, 4)
    for mode in "constant", "reflect", "replicate":
        yield lambda x, mode=mode: F.pad(x, (1, 2, 3, 0), mode), IMAGE
    yield nn.ConstantPad3d((1, 0, 2, 1, 0, 3), 0.5), VOLUME[1:]
    yield Call(lambda m, x: m(x).view(x.size(0), 2, -1), nn.Conv2d(12, 4, 1)), IMAGE
    yield nn.PixelShuffle(2), IMAGE
    yield nn.PixelUnshuffle(2), (1, 3, 6, 8)
    yield lambda x: x.view(1, 3, 4, 9, 14).transpose(1, 2).reshape(IMAGE), IMAGE


def make_input(shape):
    if shape == "tokens":
        return torch.randint(12, (1, 7), dtype=torch.int32)
    return torch.rand(shape) * 1.8 - 0.9


def convert(folder, layer, inputs):
    """Returns the path of the .param file."""
    module = layer if isinstance(layer, nn.Module) else Call(layer)
    with torch.no_grad():
        for value in module.state_dict().values():
            if value.is_floating_point():
                value += torch.rand_like(value) / 4
    folder.mkdir(parents=True)
    trace(module.eval(), inputs, check_trace=False).save(folder / "model.pt")
    shapes = [f"{list(x.shape)}{'f32' if x.is_floating_point() else 'i32'}" for x in inputs]
    command = [PNNX, "model.pt", "inputshape=" + ",".join(shapes).replace(" ", "")]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "model.ncnn.param"


def drop_batches(path, inputs):
    """The script that pnnx writes says which inputs lose their first axis."""
    script = path.with_name("model_ncnn.py").read_text()
    return {
        f"in{n}": np.array(x[0] if f"in{n}.numpy(), batch_index=0" in script else x)
        for n, x in enumerate(x.numpy() for x in inputs)
    }


torch.manual_seed(0)
types = set()
for family in convolutions, windows, products, normalisations, arithmetic, movement:
    for number, (layer, *shapes) in enumerate(family()):
        folder = Path(sys.argv[1], f"{family.__name__}-{number}")
        inputs = tuple(map(make_input, shapes))
        path = convert(folder, layer, inputs)
        write_ncnn_case(folder, path, [drop_batches(path, inputs)])
        types |= {line.split()[0] for line in path.read_text().splitlines()[2:]}
print(len(types), "layer types:", *sorted(types))
