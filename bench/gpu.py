#!/usr/bin/env python3
"""Times nnc on Vulkan against ncnn on Vulkan and PyTorch as a CUDA graph.

All engines are prepared at once, on every core, and then timed one at a time. ncnn is compared with
nnc from ordinary memory, and PyTorch, which reads pinned memory, with nnc's mapped buffers. A peer
that does not match ONNX Runtime is reported and still timed; if nnc does not, the exit status is 1.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import cases
import suites
from accuracy import Reference
from compare import ROOT, Result, compute_reference, print_cells, print_mean, print_titles, show
from gpu_engines import ENGINES, GpuSettings, PlainNcnn, export
from worker import Worker

# Each peer, and the way of calling nnc that it is compared with.
RIVALS = {"ncnn": "nnc", "torch": "nnc mapped"}
FILES = {*suites.TRAINED, *suites.TINY, *suites.NCNN}


@dataclass
class Row:
    model: str
    results: dict[str, Result] = field(default_factory=dict)
    profile: list[dict[str, Any]] = field(default_factory=list)

    def get_ms(self, engine: str) -> float | None:
        return self.results[engine].median_ms if engine in self.results else None

    def get_speedup(self, peer: str) -> float | None:
        theirs, ours = self.get_ms(peer), self.get_ms(RIVALS[peer])
        return theirs / ours if theirs and ours else None


class Contest:
    """One model, with a process for each engine."""

    def __init__(self, name: str, args: argparse.Namespace) -> None:
        self.name, self.args, self.stack = name, args, ExitStack()
        self.row = Row(Path(name).stem)
        self.workers: dict[str, Worker] = {}

    def load(self) -> None:
        args = self.args
        is_architecture = not self.name.endswith(".onnx") and self.name not in FILES
        folder = args.model_dir if args.batch == 1 else args.model_dir / f"batch{args.batch}"
        if is_architecture:
            export(self.name, folder, batch=args.batch)
        self.case = cases.load(self.name, folder)
        common = (args.nnc, "vulkan", args.precision, 2, False, args.nnc_flags, Path())
        self.settings = GpuSettings(*common, args.matrices, folder, is_architecture)
        self.reference = self.compute_reference()

    def compute_reference(self) -> Reference:
        if self.name not in suites.NCNN:
            return compute_reference(self.case, self.settings)
        with Worker() as worker:
            worker.create(PlainNcnn, self.case, self.settings)
            outputs = worker.call("run")
        return Reference(outputs, outputs)

    def prepare(self, engine: str) -> None:
        worker = self.stack.enter_context(Worker())
        scratch = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        result = self.row.results[engine] = Result()
        try:
            worker.create(ENGINES[engine], self.case, replace(self.settings, scratch=scratch))
            result.facts = worker.call("get_facts")
            self.check(worker, result)
            self.workers[engine] = worker
        except Exception as failure:
            result.failure = str(failure).strip() or repr(failure)

    def check(self, worker: Worker, result: Result) -> None:
        result.error, matches = self.reference.check(worker.call("run"), self.args.precision)
        if not matches:
            result.failure = f"does not match: relative error {result.error:.1e}"

    def take_turn(self, engine: str, column: str) -> None:
        result = self.row.results.setdefault(column, Result())
        worker = self.workers[engine]
        if engine == "nnc":
            worker.call("use_mapped", column != engine)
        number = len(result.rounds_ms)
        result.rounds_ms.append(worker.call("time_round", number, self.args.seconds))
        self.check(worker, result)

    def warm_up(self) -> None:
        """An idle GPU takes a while to raise its clocks."""
        for worker in list(self.workers.values())[:1]:
            worker.call("median_ms", 1.5)

    def measure(self) -> None:
        for _ in range(self.args.rounds):
            for engine in list(self.workers):
                try:
                    for column in ["nnc", "nnc mapped"] if engine == "nnc" else [engine]:
                        self.take_turn(engine, column)
                except Exception as failure:
                    self.row.results[engine].failure = repr(failure)
                    del self.workers[engine]
        if "nnc" in self.workers:
            self.row.profile = self.workers["nnc"].call("profile")


def print_row(row: Row) -> None:
    cells = []
    for peer, ours in RIVALS.items():
        cells += [show(row.get_ms(engine), "#.4g") for engine in (ours, peer)]
        cells.append(show(row.get_speedup(peer), ".2f"))
    error = row.results.get("nnc", Result()).error
    print_cells(row.model, *cells, show(error, ".1e"), str(len(row.profile)))
    for engine, result in row.results.items():
        if result.failure:
            print(f"{row.model}: {engine}: {result.failure[:300]}", file=sys.stderr)


def write_profiles(rows: list[Row], path: Path) -> None:
    with path.open("w") as file:
        for row in rows:
            total = sum(kernel["us"] for kernel in row.profile)
            print(f"\n{row.model}: {total:.1f} us\n      us  TFLOP/s    GB/s", file=file)
            for kernel in row.profile:
                nanoseconds = max(kernel["us"] * 1e3, 1)
                print(
                    f"{kernel['us']:8.1f} {kernel['flops'] / nanoseconds / 1e3:8.2f}",
                    f"{kernel['bytes'] / nanoseconds:7.0f}  {kernel['shapes']}  {kernel['name']}",
                    file=file,
                )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", nargs="*", default=["ten"], help="as for compare.py")
    add("--precision", choices=["fp32", "fp16"], default="fp16")
    add("--batch", type=int, default=1)
    add("--no-matrices", dest="matrices", action="store_false", help="for nnc and ncnn")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--rounds", type=int, default=3, help="0 only checks the outputs")
    add("--seconds", type=float, default=0.1, help="per engine and round")
    add("--jobs", type=int, default=os.cpu_count(), help="engines to prepare at once")
    add("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    add("--nnc-flags", type=shlex.split, default=[], help="more flags for nnc compile")
    add("--model-dir", type=Path, default=ROOT / "build/models", help="where exports are kept")
    add("--json", type=Path, help="also write every measurement to this file")
    add("--profile", type=Path, help="write the time of each of nnc's kernels to this file")
    args = parser.parse_args()
    if args.batch > 1 and "ncnn" in args.engines:
        args.engines.remove("ncnn")
    return args


def main() -> int:
    args = parse_arguments()
    contests = [Contest(name, args) for name in suites.expand(args.models)]
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(Contest.load, contests))
        for job in [pool.submit(c.prepare, engine) for engine in args.engines for c in contests]:
            job.result()
        titles = [title for peer, ours in RIVALS.items() for title in (ours, peer, "speed-up")]
        print_titles("model (median ms)", *titles, "error", "kernels")
        contests[0].warm_up()
        for contest in contests:
            contest.measure()
            print_row(contest.row)
        rows = [contest.row for contest in contests]
        print()
        for peer in RIVALS:
            print_mean(f"against {peer}", [row.get_speedup(peer) for row in rows])
        if args.json:
            args.json.write_text(json.dumps([asdict(row) for row in rows], indent=1))
        if args.profile:
            write_profiles(rows, args.profile)
        list(pool.map(lambda contest: contest.stack.close(), contests))
    ours = [r for row in rows for name, r in row.results.items() if name.startswith("nnc")]
    return int(any(result.failure for result in ours))


if __name__ == "__main__":
    sys.exit(main())
