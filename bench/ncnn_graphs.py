"""Times nnc and ncnn on the graphs of ncnn's own benchmark, which have no weights.

The graphs are in $NNC_TEST_MODELS/ncnn-benchmark. nnc runs on seeded weights and ncnn on zeros, as
in its benchmark, so only nnc's detection layers have boxes to sort. Each figure is the fastest run
of all rounds. ncnn's fp16 and bf16 storage are off.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path

import ncnn
import numpy as np


def input_of(path: Path) -> tuple[str, int]:
    """The input's name and its side, which two of the files leave out."""
    line = next(line for line in path.read_text().splitlines() if line.startswith("Input"))
    stated = re.search(r" 0=(\d+)", line)
    usual = 384 if path.stem == "vision_transformer" else 224
    return line.split()[4], int(stated[1]) if stated else usual


def time_nnc(nnc: str, path: Path, threads: int, seconds: float) -> float:
    name, side = input_of(path)
    flags = [f"--shape={name}=3x{side}x{side}", f"--threads={threads}", f"--seconds={seconds}"]
    result = subprocess.run([nnc, "bench", path, "--json", *flags], capture_output=True, check=True)
    return float(json.loads(result.stdout)["min_ms"])


def time_ncnn(path: Path, threads: int, seconds: float) -> float:
    name, side = input_of(path)
    image = np.full((3, side, side), 0.01, np.float32)
    with ncnn.Net() as net:
        options = net.opt
        options.num_threads = threads
        options.use_vulkan_compute = options.use_bf16_storage = options.use_bf16_packed = False
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
        net.load_param(str(path))
        net.load_model(ncnn.DataReaderFromEmpty())
        times: list[float] = []
        while len(times) < 3 or sum(times) < seconds:
            start = time.perf_counter()
            with net.create_extractor() as extractor:
                extractor.input(name, ncnn.Mat(image))
                for output in net.output_names():
                    extractor.extract(output)
            times.append(time.perf_counter() - start)
    return 1000 * min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nnc", default=str(Path(__file__).parents[1] / "build/bin/nnc"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.5)
    args = parser.parse_args()

    ratios = []
    print(f"{'graph':22} {'nnc ms':>8} {'ncnn ms':>8} {'ratio':>6}")
    for path in sorted(Path(os.environ["NNC_TEST_MODELS"], "ncnn-benchmark").glob("*.param")):
        job = path, args.threads, args.seconds
        rounds = [(time_nnc(args.nnc, *job), time_ncnn(*job)) for _ in range(args.rounds)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        ratios.append(theirs / ours)
        print(f"{path.stem:22} {ours:8.2f} {theirs:8.2f} {ratios[-1]:6.2f}", flush=True)
    print(f"{'geometric mean':40} {statistics.geometric_mean(ratios):6.2f}")


if __name__ == "__main__":
    main()
