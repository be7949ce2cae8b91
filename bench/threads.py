#!/usr/bin/env python3
"""Times each source of threads, with one thread per core and with four.

"At rest" is the CPU time that the process uses in the 200 ms after its last run.
"""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import cases
import programs
import suites
from compare import print_cells, print_titles

# Whether the runtime has OpenMP, and who owns the threads.
SOURCES = {"OpenMP": (True, "own"), "no OpenMP": (False, "own"), "application": (False, "pool")}


def measure(program: Path, owner: str, threads: int, rounds: int) -> list[float]:
    runs = [subprocess.check_output([program, owner, str(threads)]).split() for _ in range(rounds)]
    return [statistics.median(map(float, column)) for column in zip(*runs, strict=True)]


def main() -> None:
    args = programs.make_parser(__doc__, ["mobilenet_v2"]).parse_args()
    cores = len(os.sched_getaffinity(0))
    titles = (f"{cores} threads, ms", f"{4 * cores} threads", "Ratio", "At rest, ms")
    print_titles("Model and threads", *titles)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name in suites.expand(args.models):
            model = cases.load(name, args.model_dir).model
            for source, (openmp, owner) in SOURCES.items():
                flags = programs.compile_model(args, model, folder, openmp)
                program = programs.build("threads.cpp", folder / "program", *flags)
                fitting, rest = measure(program, owner, cores, args.rounds)
                crowded, _ = measure(program, owner, 4 * cores, args.rounds)
                cells = (f"{value:.2f}" for value in (fitting, crowded, crowded / fitting, rest))
                print_cells(f"{name}, {source}", *cells)


if __name__ == "__main__":
    main()
