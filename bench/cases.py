"""A benchmark case is a model file with inputs that make it answer."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from PIL import Image, ImageDraw

Array = npt.NDArray[Any]


@dataclass
class Case:
    name: str
    model: Path
    inputs: dict[str, Array]
    # Inputs that a deployment would fix, such as a sample rate.
    constants: set[str] = field(default_factory=set)


def _page_of_text(height: int, width: int) -> Array:
    """A text detector answers noise with zeros, which would match any result."""
    page = Image.new("L", (width, height), 255)
    draw = ImageDraw.Draw(page)
    for top in range(2, height, 64):
        draw.text((8, top), "Pack my box with five dozen jugs", fill=0, font_size=24)
    return np.asarray(np.asarray(page) / 127.5 - 1)


def _sample(name: str, shape: list[int], dtype: Any, random: np.random.Generator) -> Array:
    if "mask" in name:
        return np.ones(shape, dtype)
    if np.issubdtype(dtype, np.integer):
        return random.integers(2 if "type" in name else 100, size=shape).astype(dtype)
    return random.standard_normal(shape).astype(dtype)


def _trained_case(folder: Path, entry: dict[str, Any]) -> Case:
    case = Case(entry["name"], folder / entry["file"], {})
    random = np.random.default_rng(0)
    for name, spec in entry["inputs"].items():
        shape, dtype = spec["shape"], np.dtype(spec["dtype"])
        if "value" in spec:
            case.inputs[name] = np.full(shape, spec["value"], dtype)
            case.constants.add(name)
        elif entry["task"].startswith("OCR"):
            case.inputs[name] = np.broadcast_to(_page_of_text(*shape[2:]), shape).astype(dtype, "C")
        else:
            case.inputs[name] = _sample(name, shape, dtype, random)
    return case


def _file_case(path: Path) -> Case:
    import onnx  # Kept out of the peers' processes: two protobuf builds do not mix.

    graph = onnx.load(path, load_external_data=False).graph
    weights = {weight.name for weight in graph.initializer}
    case = Case(path.stem, path, {})
    random = np.random.default_rng(0)
    for value in graph.input:
        if value.name not in weights:
            tensor = value.type.tensor_type
            shape = [dim.dim_value or 1 for dim in tensor.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            case.inputs[value.name] = _sample(value.name, shape, dtype, random)
    return case


def load(name: str, exported: Path) -> Case:
    """`name` is a path, a model of $NNC_TEST_MODELS, or an architecture to export."""
    if name.endswith(".onnx"):
        return _file_case(Path(name))
    if folder := os.environ.get("NNC_TEST_MODELS"):
        for entry in json.loads(Path(folder, "index.json").read_text()):
            if entry["name"] == name:
                return _trained_case(Path(folder), entry)
    path = exported / f"{name}.onnx"
    if not path.exists():
        exporter = Path(__file__).with_name("export.py")
        subprocess.run([sys.executable, exporter, name, "-o", exported], check=True)
    return _file_case(path)
