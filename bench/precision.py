#!/usr/bin/env python3
"""Prints how far fp16 and bf16 move trained models, on photographs and sentences.

Each figure is the lowest cosine to ONNX Runtime's fp32 result, over the images' logits or over
the vector of each token that is not padding.
The exit status is 1 if one is NaN or below its limit.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import architectures
import engines
import numpy as np
import skimage
import timm
import torch
import transformers
from cases import Array, Case

ROOT = Path(__file__).resolve().parent.parent
LIMITS = {"fp16": 0.999, "bf16": 0.995}
PHOTOGRAPHS = ["astronaut", "chelsea", "coffee", "rocket"]
SENTENCES = [
    "The ferry was cancelled because of the storm.",
    "How long should I boil an egg?",
    "Quarterly revenue rose 4.2%, although margins narrowed for the third time in a row.",
    "No.",
]
Model = tuple[torch.nn.Module, dict[str, torch.Tensor]]


def photographs(mean: list[float], deviation: list[float]) -> torch.Tensor:
    side = architectures.IMAGE_SIDE
    images = [
        skimage.transform.resize(getattr(skimage.data, name)(), (side, side))
        for name in PHOTOGRAPHS
    ]
    return torch.tensor((np.stack(images) - mean) / deviation).float().permute(0, 3, 1, 2)


def resnet() -> Model:
    model = timm.create_model("resnet50.a1_in1k", pretrained=True)
    return model, {"x": photographs([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])}


def vit() -> Model:
    model = transformers.AutoModelForImageClassification.from_pretrained(
        "google/vit-base-patch16-224"
    )
    return model, {"pixel_values": photographs([0.5] * 3, [0.5] * 3)}


def minilm() -> Model:
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokens = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    model = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False)
    return model, {key: tokens[key] for key in ("input_ids", "attention_mask")}


MODELS: dict[str, Callable[[], Model]] = {"resnet50": resnet, "vit-base": vit, "minilm": minilm}


def export(name: str, folder: Path) -> Case:
    model, inputs = MODELS[name]()
    path = folder / f"trained-{name}.onnx"
    if not path.exists():
        torch.onnx.export(model.eval(), (), path, kwargs=inputs, external_data=False, verbose=False)
    return Case(name, path, {key: np.ascontiguousarray(value) for key, value in inputs.items()})


def lowest_cosine(actual: Array, expected: Array) -> float:
    lengths = np.linalg.norm(actual, axis=-1) * np.linalg.norm(expected, axis=-1)
    return float(np.min(np.sum(actual.astype(np.float64) * expected, axis=-1) / lengths))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--target", choices=engines.DEFAULT_ENGINES, default="cpu")
    parser.add_argument("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    parser.add_argument("--model-dir", type=Path, default=ROOT / "build/models")
    args = parser.parse_args()

    args.model_dir.mkdir(parents=True, exist_ok=True)
    passed = True
    for name in args.models:
        case = export(name, args.model_dir)
        with tempfile.TemporaryDirectory() as scratch:
            settings = engines.Settings(args.nnc, args.target, "fp32", 2, False, [], Path(scratch))
            (expected,) = engines.PlainOnnxRuntime(case, settings).run()
            for precision, limit in LIMITS.items():
                (actual,) = engines.Nnc(case, replace(settings, precision=precision)).run()
                used = case.inputs.get("attention_mask", np.ones(len(actual))) == 1
                cosine = lowest_cosine(actual[used], expected[used])
                passed &= cosine >= limit
                print(f"{name:10} {precision} {cosine:.6f}", flush=True)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
