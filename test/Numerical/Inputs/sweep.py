"""Runs many random graphs, a batch at a time: sweep.py FIRST_SEED COUNT FOLDER.

Each graph is compared with ONNX Runtime. Batches take turns through the configurations, which
keeps a graph to about one compilation. The graphs that fail stay in FOLDER.
"""

import itertools
import re
import shutil
import subprocess
import sys
from pathlib import Path

from random_graphs import write_graph

BATCH = 100
OPTIMISED = ["--reference=false", "--mixes=0", "--session-threads=1"]
STATIC = [*OPTIMISED, "--shapes=static"]
CONFIGURATIONS = [
    ["--mixes=0", "--shapes=static"],
    [*OPTIMISED, "--shapes=dynamic"],
    [*STATIC, "--cpu=x86-64-v3"],
    *[STATIC] * 7,
]

first, count, folder = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
passed = failed = 0
for start, flags in zip(range(first, first + count, BATCH), itertools.cycle(CONFIGURATIONS)):
    seeds = range(start, min(start + BATCH, first + count))
    for seed in seeds:
        write_graph(seed, folder)
    cases = [str(folder / f"random-{seed}") for seed in seeds]
    result = subprocess.run(["nnc-numerical", *flags, *cases], stdout=subprocess.PIPE, text=True)
    *problems, summary = result.stdout.splitlines() or [""]
    finished = re.fullmatch(r"\d+ passed, \d+ failed, \d+ skipped", summary)
    for case in cases:
        if finished and not any(f"{case} " in line for line in problems):
            shutil.rmtree(case)
            passed += 1
        else:
            failed += 1
    print(*problems, f"{passed} graphs passed, {failed} did not", sep="\n", flush=True)
sys.exit(bool(failed))
