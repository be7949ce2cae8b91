"""Writes cases for the ONNX files of a folder of trained models: trained.py MODELS FOLDER."""

import json
import sys
from pathlib import Path

import numpy as np
from cases import open_session, write_case
from PIL import Image, ImageDraw

FRAMES = 100
MODELS, FOLDER = Path(sys.argv[1]), Path(sys.argv[2])
random = np.random.default_rng(0)

# Further input shapes of the models that take any.
SIZES = {
    "yunet-n-dynamic": [[1, 3, 96, 160], [2, 3, 224, 128]],
    "ppocr-cls": [[3, 3, 48, 192], [2, 3, 48, 100]],
    "ppocr-det-v3": [[1, 3, 96, 352], [2, 3, 160, 128]],
    "ppocr-rec-en": [[2, 3, 32, 100], [1, 3, 32, 555]],
}


def page_of_text(shape):
    """A text model answers noise with zeros, which would match any result."""
    page = Image.new("L", shape[:1:-1], 255)
    for top in range(2, shape[2], 64):
        ImageDraw.Draw(page).text((8, top), "Sphinx of black quartz", fill=0, font_size=24)
    return np.broadcast_to(np.asarray(page) / 127.5 - 1, shape).astype(np.float32, "C")


def noise(shape):
    return random.standard_normal(shape, np.float32)


def hum(shape, frame):
    """A voiced sound that comes and goes, so that a detector's state matters."""
    phase = (np.arange(shape[-1]) + frame * shape[-1]) * 0.06
    wave = sum(np.sin(phase * n) / n for n in range(1, 9)) * 0.3 * np.sin(frame / 5) ** 2
    return (wave + 0.01 * noise(shape)).astype(np.float32)


def write_stream(name, path, shapes, make_frame, constants):
    """The first input and output are the signal; the other outputs feed the other inputs."""
    signal, *states = shapes
    outputs = [output.name for output in open_session(path).get_outputs()[1:]]
    runs = [{signal: make_frame(shapes[signal], n)} | constants for n in range(FRAMES)]
    runs[0] |= {state: np.zeros(shapes[state], np.float32) for state in states}
    write_case(FOLDER / name, path, runs, dict(zip(outputs, states, strict=True)))


for entry in json.loads((MODELS / "index.json").read_text()):
    name, path = entry["name"], MODELS / entry["file"]
    shapes = {key: spec["shape"] for key, spec in entry["inputs"].items()}
    if path.suffix != ".onnx":
        continue
    if name == "silero-vad":
        for rate, batch, length in [(16000, 1, 576), (8000, 1, 288), (16000, 3, 576)]:
            shapes = {"input": [batch, length], "state": [2, batch, 128]}
            write_stream(f"{name}-{rate}-{batch}", path, shapes, hum, {"sr": np.array(rate)})
    elif len(shapes) > 1:
        write_stream(name, path, shapes, lambda shape, _: np.abs(noise(shape)), {})
    else:
        ((key, shape),) = shapes.items()
        make = page_of_text if entry["task"].startswith("OCR") else noise
        write_case(FOLDER / name, path, [{key: make(s)} for s in [shape, *SIZES.get(name, [])]])
