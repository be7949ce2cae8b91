#!/usr/bin/env python3
"""Classifies pictures in several processes. The session pickles, so it is compiled only once."""

import multiprocessing
import sys
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import nnc

SHAPES = Path(__file__).parent.parent / "shapes"


def classify(session: nnc.Session, path: str) -> int:
    pixels = np.asarray(Image.open(path).convert("RGB").resize((64, 64)))
    (probabilities,) = session.run(None, {"picture": pixels.transpose(2, 0, 1)[None] / 255})
    return int(probabilities.argmax())


def main() -> None:
    session = nnc.InferenceSession(SHAPES / "shapes.onnx", threads=1)
    labels = (SHAPES / "labels.txt").read_text().split()
    paths = sys.argv[1:]
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        for path, best in zip(paths, pool.map(partial(classify, session), paths), strict=True):
            print(f"{path} is a {labels[best]}")


if __name__ == "__main__":
    main()
