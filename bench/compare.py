#!/usr/bin/env python3
"""Times nnc against other engines in interleaved rounds, after checking every engine's outputs.

The speed-up is the fastest peer's median time over nnc's. An engine that fails or does not match
ONNX Runtime is not timed; if that engine is nnc, the exit status is 1.
"""

import argparse
import json
import os
import shlex
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

import cases
import engines
import quantize
import suites
from accuracy import Reference
from worker import Worker

ROOT = Path(__file__).resolve().parent.parent
# Lets the previous engine's threads stop spinning.
PAUSE_SECONDS = 0.05


@dataclass
class Result:
    error: float | None = None
    failure: str | None = None
    rounds_ms: list[float] = field(default_factory=list)
    facts: dict[str, float] = field(default_factory=dict)

    @property
    def median_ms(self) -> float | None:
        return statistics.median(self.rounds_ms) if self.rounds_ms else None


@dataclass
class Row:
    model: str
    threads: int
    results: dict[str, Result]

    @property
    def speedup(self) -> float | None:
        times = {name: r.median_ms for name, r in self.results.items() if r.median_ms}
        ours = [ms for name, ms in times.items() if name.startswith("nnc")]
        peers = [ms for name, ms in times.items() if not name.startswith("nnc")]
        return min(peers) / ours[0] if ours and peers else None


def compute_reference(case: cases.Case, settings: engines.Settings) -> Reference:
    outputs = []
    with Worker() as worker:
        for kind in (engines.PlainOnnxRuntime, engines.OnnxRuntime):
            worker.create(kind, case, settings)
            outputs.append(worker.call("run"))
    return Reference(*outputs)


def measure(
    case: cases.Case, reference: Reference, settings: engines.Settings, args: argparse.Namespace
) -> Row:
    results = {name: Result() for name in args.engines}
    with ExitStack() as stack:
        ready = {}
        for name, result in results.items():
            worker = stack.enter_context(Worker())
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            try:
                worker.create(engines.ENGINES[name], case, replace(settings, scratch=scratch))
                result.facts = worker.call("get_facts")
                result.error, matches = reference.check(worker.call("run"), args.precision)
            except Exception as failure:
                result.failure = str(failure).strip() or repr(failure)
                continue
            if matches:
                ready[name] = worker
            else:
                result.failure = f"does not match: relative error {result.error:.1e}"
        for _ in range(args.rounds):
            for name, worker in ready.items():
                time.sleep(PAUSE_SECONDS)
                results[name].rounds_ms.append(worker.call("median_ms", args.seconds))
    return Row(case.name, settings.threads, results)


def print_cells(first: str, *cells: str) -> None:
    print(f"| {first:<22}", *(f"{cell:>11}" for cell in cells), sep=" | ", end=" |\n", flush=True)


def print_titles(first: str, *titles: str) -> None:
    print_cells(first, *titles)
    print_cells("-" * 22, *["-" * 10 + ":"] * len(titles))


def print_mean(title: str, speedups: list[float | None]) -> None:
    if known := [speedup for speedup in speedups if speedup]:
        print(
            f"{title}: geometric mean {statistics.geometric_mean(known):.2f}, "
            f"lowest {min(known):.2f}, over {len(known)} of {len(speedups)} models"
        )


def show(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def print_row(row: Row) -> None:
    first = next(iter(row.results.values()))
    print_cells(
        row.model,
        str(row.threads),
        *(show(result.median_ms, "#.4g") for result in row.results.values()),
        show(row.speedup, ".2f"),
        show(first.error, ".1e"),
        show(first.facts.get("compile_s"), ".1f"),
        show(first.facts.get("compile_peak_mb"), ".0f"),
    )
    for name, result in row.results.items():
        if result.failure:
            print(f"{row.model}: {name}: {result.failure[:400]}", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="*",
        default=["ten"],
        help=f"model names, ONNX files or suites ({', '.join(suites.SUITES)})",
    )
    add("--threads", type=int, nargs="+", default=[1, 2])
    add("--target", choices=engines.DEFAULT_ENGINES, default="cpu")
    add("--precision", choices=["fp32", "fp16", "bf16", *quantize.FORMATS], default="fp32")
    add("--engines", nargs="+", choices=engines.ENGINES)
    add("--dynamic", action="store_true", help="leave open the dimensions that a model leaves open")
    add("--rounds", type=int, default=5, help="0 only checks the outputs")
    add("--seconds", type=float, default=0.3, help="per engine and round")
    add("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    add("--nnc-flags", type=shlex.split, default=[], help="more flags for nnc compile")
    add("--model-dir", type=Path, default=ROOT / "build/models", help="where exports are kept")
    add("--json", type=Path, help="also write every measurement to this file")
    args = parser.parse_args()
    args.models = suites.expand(args.models)
    args.engines = args.engines or engines.DEFAULT_ENGINES[args.target]
    if {*args.models} & {*suites.TRAINED, *suites.TINY} and "NNC_TEST_MODELS" not in os.environ:
        parser.error("the trained models need NNC_TEST_MODELS to name their folder")
    return args


def main() -> int:
    args = parse_arguments()
    quantized = args.precision in quantize.FORMATS
    precision = "fp32" if quantized else args.precision
    settings = engines.Settings(
        args.nnc, args.target, precision, 1, args.dynamic, args.nnc_flags, Path()
    )
    titles = ["threads", *args.engines, "speed-up", "error", "compile s", "compile MB"]
    print_titles("model (median ms)", *titles)
    rows = []
    for name in args.models:
        case = cases.load(name, args.model_dir)
        if quantized:
            case = quantize.quantize(case, args.precision, args.model_dir)
        reference = compute_reference(case, settings)
        for threads in args.threads:
            rows.append(measure(case, reference, replace(settings, threads=threads), args))
            print_row(rows[-1])
    print()
    for threads in args.threads:
        print_mean(f"{threads} thread(s)", [row.speedup for row in rows if row.threads == threads])
    if args.json:
        records = [asdict(row) | {"speedup": row.speedup} for row in rows]
        args.json.write_text(json.dumps(records, indent=1))
    ours = [r for row in rows for name, r in row.results.items() if name.startswith("nnc")]
    return int(any(result.failure for result in ours))


if __name__ == "__main__":
    sys.exit(main())
