#!/usr/bin/env python3
"""Times C++ programs from their start to their first result, and reads their peak memory.

One holds a model compiled by nnc; the other loads it with the library of the onnxruntime package.
Both use every core, and find their files in the page cache.
"""

import importlib.util
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cases
import programs
import suites
from compare import print_cells, print_titles


def start(command: list[str | Path]) -> tuple[float, float]:
    """Returns milliseconds and megabytes."""
    begin = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.read(1)):
            raise SystemExit(f"{command[0]} gave no result")
        elapsed = time.perf_counter() - begin
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return 1e3 * elapsed, int(peak) / 1024


def build_peer(headers: Path, folder: Path) -> Path:
    package = importlib.util.find_spec("onnxruntime")
    assert package and package.origin
    (library,) = Path(package.origin).parent.glob("capi/libonnxruntime.so.*")
    (folder / "libonnxruntime.so.1").symlink_to(library)
    flags = (f"-I{headers}", library, f"-Wl,-rpath,{folder}")
    return programs.build("first_result_ort.cpp", folder / "peer", *flags)


def main() -> None:
    parser = programs.make_parser(__doc__, ["ten"])
    parser.add_argument("--headers", type=Path, required=True, help="has onnxruntime_cxx_api.h")
    args = parser.parse_args()
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    threads = str(len(os.sched_getaffinity(0)))

    print_titles("Model", "nnc, ms", "ONNX Runtime", "Ratio", "nnc, MB", "ONNX Runtime")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        peer = build_peer(args.headers, folder)
        for name in suites.expand(args.models):
            model = cases.load(name, args.model_dir).model
            flags = programs.compile_model(args, model, folder)
            program = programs.build("first_result.cpp", folder / "program", *flags)
            rounds = [
                (*start([program]), *start([peer, model, threads])) for _ in range(args.rounds)
            ]
            ms, mb, peer_ms, peer_mb = map(statistics.median, zip(*rounds, strict=True))
            times = (f"{ms:.1f}", f"{peer_ms:.1f}", f"{ms / peer_ms:.2f}")
            print_cells(name, *times, f"{mb:.0f}", f"{peer_mb:.0f}")


if __name__ == "__main__":
    main()
