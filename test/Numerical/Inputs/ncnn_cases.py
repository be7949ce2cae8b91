"""Writes cases whose outputs come from ncnn: ncnn_cases.py layers FOLDER, or MODELS FOLDER."""

import json
import struct
import sys
import zlib
from pathlib import Path

import ncnn
import numpy as np
from cases import save_case


def run_ncnn(path, inputs):
    """Runs in fp32, and returns the blobs that nothing reads."""
    with ncnn.Net() as net:
        options = net.opt
        options.num_threads = 1
        options.use_vulkan_compute = options.use_bf16_storage = options.use_bf16_packed = False
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        options.use_packing_layout = options.use_winograd_convolution = False
        assert net.load_param(str(path)) == 0, path
        assert net.load_model(str(path.with_suffix(".bin"))) == 0, path
        outputs = []
        with net.create_extractor() as extractor:
            for name, value in inputs.items():
                extractor.input(name, ncnn.Mat(value).clone())
            for name in net.output_names():
                status, blob = extractor.extract(name)
                assert status == 0, (path, name)
                outputs.append(np.zeros((0, 6), np.float32) if blob.empty() else np.array(blob))
        return outputs


def write_ncnn_case(folder, path, runs):
    folder.mkdir(parents=True, exist_ok=True)
    expected = [run_ncnn(path, inputs) for inputs in runs]
    save_case(folder, path, runs, expected, [[0] * len(ys) for ys in expected], {})


def make_weights(word, random):
    """A letter for the encoding, then a count; ncnn_layers.txt lists the letters."""
    if "," in word:
        return np.array(word.split(","), np.float32).tobytes()
    kind, count = word[0], int(word[1:])
    values = (random.standard_normal(count) * 0.3).astype(np.float32)
    codes = random.integers(-127, 128, count).astype(np.int8).tobytes()
    bytes_ = {
        "f": values.tobytes(),
        "p": (np.abs(values) + 0.5).tobytes(),
        "s": (np.abs(values) * 20 + 30).tobytes(),
        "t": struct.pack("<I", 0) + values.tobytes(),
        "h": struct.pack("<I", 0x01306B47) + values.astype(np.float16).tobytes(),
        "i": struct.pack("<I", 0x000D4B38) + codes,
        "c": struct.pack("<I", 1) + np.linspace(-1, 1, 256, dtype=np.float32).tobytes() + codes,
    }[kind]
    return bytes_ + bytes(-len(bytes_) % 4)


def make_input(word, run, random):
    """An extent such as 7/12 is open, and has one size for each run."""
    if "," in word:
        return np.array(word.split(","), np.float32)
    shape = [int(extent.split("/")[-run]) for extent in word.lstrip("ipu").split("x")]
    if word[0] == "i":
        return random.integers(-1, 12, shape).astype(np.int32)
    limits = {"p": (1.1, 3), "u": (0.02, 0.9)}.get(word[0], (-2, 2))
    return random.uniform(*limits, shape).astype(np.float32)


def describe_input(name, word):
    if "," in word:
        word = str(word.count(",") + 1)
    extents = ["-1" if "/" in extent else extent for extent in word.lstrip("ipu").split("x")]
    numbers = [2, 11, 1, 0] if len(extents) == 4 else [2, 1, 0][-len(extents) :]
    shape = " ".join(f"{n}={extent}" for n, extent in zip(numbers, extents, strict=True))
    return f"Input {name} 0 1 {name} {shape}"


def write_layer_case(folder, line):
    random = np.random.default_rng(zlib.crc32(line.encode()))
    shapes, layers, weights = (line + "|").split("|")[:3]
    words = {f"x{n}": word for n, word in enumerate(shapes.split())}
    lines = [describe_input(*item) for item in words.items()]
    blobs = list(words)
    for index, layer in enumerate(layers.split(";")):
        kind, *parameters = layer.split()
        kind, _, counts = kind.partition(":")
        taken, made = map(int, counts.split(">")) if counts else (len(blobs), 1)
        first, results = len(blobs) - taken, [f"y{index}{n}" for n in range(made)]
        operands, blobs[first:] = blobs[first:], results
        fields = [kind, f"layer{index}", taken, made, *operands, *results, *parameters]
        lines.append(" ".join(map(str, fields)))

    folder.mkdir(parents=True)
    path = folder / "model.param"
    count = sum(int(line.split()[3]) for line in lines)
    path.write_text("\n".join(["7767517", f"{len(lines)} {count}", *lines, ""]))
    path.with_suffix(".bin").write_bytes(b"".join(make_weights(w, random) for w in weights.split()))
    runs = [{name: make_input(word, run, random) for name, word in words.items()} for run in (0, 1)]
    write_ncnn_case(folder, path, runs)


def write_trained_cases(models, folder):
    random = np.random.default_rng(0)
    for entry in json.loads((models / "index.json").read_text()):
        if entry["file"].endswith(".param"):
            specs = entry["inputs"].items()
            inputs = {name: random.random(spec["shape"], np.float32) for name, spec in specs}
            write_ncnn_case(folder / entry["name"], models / entry["file"], [inputs])


if __name__ == "__main__":
    target = Path(sys.argv[2])
    if sys.argv[1] != "layers":
        write_trained_cases(Path(sys.argv[1]), target)
        sys.exit()
    table = Path(__file__).with_name("ncnn_layers.txt").read_text().splitlines()
    for number, text in enumerate(table, 1):
        if text and not text.startswith("#"):
            layer_type = text.split("|")[1].split(";")[-1].split()[0].split(":")[0]
            write_layer_case(target / f"{layer_type}-line{number}", text)
