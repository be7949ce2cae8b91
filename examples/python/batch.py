#!/usr/bin/env python3
"""Classifies pictures on a Ray cluster: batch.py PICTURE...

The session pickles with its compiled code, so the model is compiled once, here. Ray joins the
cluster that RAY_ADDRESS names, or else starts one on this machine. Workers need the nnc package.
"""

import io
import platform
import sys
from pathlib import Path

import numpy as np
import ray
from PIL import Image
from ray.util import ActorPool

import nnc

SHAPES = Path(__file__).parent.parent / "shapes"
# The workers' CPUs may be older than this one.
CPUS = ["x86-64-v4", "x86-64-v3", "x86-64"] if platform.machine() == "x86_64" else []


class Classifier:
    def __init__(self, session: nnc.Session) -> None:
        self.session = session

    def classify(self, file: bytes) -> int:
        pixels = np.asarray(Image.open(io.BytesIO(file)).convert("RGB").resize((64, 64)))
        planes = pixels.transpose(2, 0, 1)[None] / 255
        (probabilities,) = self.session.run(None, {"picture": planes})
        return int(probabilities.argmax())


def main() -> None:
    paths = [Path(path) for path in sys.argv[1:]]
    labels = (SHAPES / "labels.txt").read_text().split()
    session = nnc.InferenceSession(SHAPES / "shapes.onnx", threads=1, cpu=CPUS)

    ray.init(include_dashboard=False)
    shared = ray.put(session)
    count = min(len(paths), int(ray.cluster_resources()["CPU"]))
    worker = ray.remote(num_cpus=1)(Classifier)
    pool = ActorPool([worker.remote(shared) for _ in range(count)])
    classes = pool.map(lambda actor, path: actor.classify.remote(path.read_bytes()), paths)
    for path, best in zip(paths, classes, strict=True):
        print(f"{path} is a {labels[best]}")


if __name__ == "__main__":
    main()
