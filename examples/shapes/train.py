#!/usr/bin/env python3
"""Trains the example classifier on shapes that it draws itself.

Writes shapes.onnx, labels.txt and star.png beside this script. Needs torch, onnxscript and pillow.
"""

import math
import random
from pathlib import Path

import numpy as np
import onnx
import torch
from PIL import Image, ImageDraw

SIDE = 64
OVERSAMPLING = 2
# Each outline is the radii of its corners, evenly spaced around the centre.
OUTLINES = {
    "circle": [1.0] * 40,
    "square": [1.0] * 4,
    "triangle": [1.0] * 3,
    "star": [1.0, 0.42] * 5,
}
LABELS = list(OUTLINES)

Colour = tuple[int, ...]


def contrasting_colours() -> tuple[Colour, Colour]:
    while True:
        first, second = (tuple(random.choices(range(256), k=3)) for _ in range(2))
        if math.dist(first, second) > 120:
            return first, second


def draw(label: str) -> Image.Image:
    side = SIDE * OVERSAMPLING
    background, colour = contrasting_colours()
    size = side * random.uniform(0.25, 0.48)
    x, y = (random.uniform(size, side - size) for _ in range(2))
    radii = OUTLINES[label]
    angles = random.uniform(0, math.tau) + np.arange(len(radii)) * math.tau / len(radii)
    corners = [
        (x + size * radius * math.cos(angle), y + size * radius * math.sin(angle))
        for radius, angle in zip(radii, angles, strict=True)
    ]
    picture = Image.new("RGB", (side, side), background)
    ImageDraw.Draw(picture).polygon(corners, fill=colour)
    return picture.reduce(OVERSAMPLING)


def draw_batch(count: int) -> tuple[torch.Tensor, torch.Tensor]:
    classes = torch.randint(len(LABELS), (count,))
    pixels = torch.from_numpy(np.array([draw(LABELS[index]) for index in classes]))
    return pixels.permute(0, 3, 1, 2) / 255, classes


def build_model() -> torch.nn.Module:
    layers: list[torch.nn.Module] = []
    for inputs, outputs, stride in [(3, 16, 2), (16, 16, 2), (16, 32, 2), (32, 32, 1)]:
        convolution = torch.nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
        layers += [convolution, torch.nn.BatchNorm2d(outputs), torch.nn.ReLU()]
    head = [torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(32, len(LABELS))]
    return torch.nn.Sequential(*layers, *head)


def train(model: torch.nn.Module, steps: int) -> None:
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, total_steps=steps)
    for _ in range(steps):
        pictures, classes = draw_batch(32)
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(pictures), classes).backward()
        optimizer.step()
        schedule.step()


def export(model: torch.nn.Module, path: Path) -> None:
    example = draw_batch(1)[0].contiguous()
    names = {"input_names": ["picture"], "output_names": ["probabilities"]}
    exported = torch.onnx.export(model, (example,), verbose=False, **names).model_proto
    # The exporter records a stack trace, with this machine's paths, on every node.
    for node in exported.graph.node:
        node.ClearField("metadata_props")
    onnx.save(exported, path)


def main() -> None:
    random.seed(0)
    torch.manual_seed(0)
    model = build_model()
    train(model, steps=4000)
    model = torch.nn.Sequential(model, torch.nn.Softmax(dim=1)).eval()
    pictures, classes = draw_batch(1000)
    print(f"{(model(pictures).argmax(1) == classes).sum()} of 1000 new pictures are right")

    folder = Path(__file__).parent
    export(model, folder / "shapes.onnx")
    (folder / "labels.txt").write_text("".join(f"{label}\n" for label in LABELS))
    draw("star").save(folder / "star.png")


if __name__ == "__main__":
    main()
