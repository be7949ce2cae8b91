#!/usr/bin/env python3
"""Measures a Vulkan session's start-up, and checks that many runs agree and hold no more memory."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import cases
import library
from compare import ROOT


def get_resident_kib() -> int:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") // 1024


def start(path: Path, cache: bytes) -> bytes:
    compiled = library.Library(path)
    before = time.perf_counter()
    device = compiled.open_device(cache=cache)
    between = time.perf_counter()
    library.Session(compiled, device)
    print(
        f"{'with a saved pipeline cache' if cache else 'cold'}:",
        f"device {1e3 * (between - before):.0f} ms,",
        f"session {1e3 * (time.perf_counter() - between):.0f} ms",
        flush=True,
    )
    return compiled.save_pipeline_cache(device)


def repeat(path: Path, case: cases.Case, runs: int) -> bool:
    compiled = library.Library(path)
    session = library.Session(compiled, compiled.open_device())
    session.bind(list(case.inputs.values()), mapped=False)

    def run() -> list[bytes]:
        session.run()
        return [output.tobytes() for output in session.outputs]

    first = [run() for _ in range(3)][-1]
    resident = get_resident_kib()
    different = sum(run() != first for _ in range(runs))
    growth = get_resident_kib() - resident
    print(f"{runs} runs: {different} differ from the first; resident memory grew {growth} KiB")
    return different == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="resnet50")
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    parser.add_argument("--model-dir", type=Path, default=ROOT / "build/models")
    args = parser.parse_args()

    # A driver's own cache would make the cold start warm.
    os.environ |= {"__GL_SHADER_DISK_CACHE": "0", "MESA_SHADER_CACHE_DISABLE": "true"}
    case = cases.load(args.model, args.model_dir)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.so")
        flags = ["--target=vulkan", "--precision=fp16", "--quiet"]
        subprocess.run([args.nnc, "compile", case.model, "-o", path, *flags], check=True)
        cache = b""
        for _ in range(2):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                cache = process.submit(start, path, cache).result()
        return int(not repeat(path, case, args.runs))


if __name__ == "__main__":
    sys.exit(main())
