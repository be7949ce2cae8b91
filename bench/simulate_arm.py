"""Simulates a model's matrix-product loops on Arm cores with llvm-mca.

Prints, for each core, how near the loops come to its multiply-add peak. Nothing is run.
Further options, such as --precision, go to nnc.
"""

import argparse
import re
import statistics
import subprocess

# The core to compile for, the core whose pipeline model to use, and its multiply-adds a cycle.
# LLVM models the Cortex-A76 as an A57; the Neoverse N1 is the A76's design, with its own model.
CORES = [("cortex-a76", "neoverse-n1", 2), ("neoverse-v2", "neoverse-v2", 4)]
ITERATIONS = 200
GOAL = 0.85
# Each takes one slot of a multiply-add pipeline.
MULTIPLY = r"\t(fmla|\w+dot|\w+mmla)\t"
INNER_LOOP = re.compile(
    r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*?\t(?:b\.\w+|cbn?z|tbn?z)\t.*?\1\n)", re.MULTILINE
)


def count_multiplies(loop: str) -> int:
    return len(re.findall(MULTIPLY, loop))


def find_main_loops(assembly: str) -> list[str]:
    """Of each kernel, the loop with the most products among those that store nothing."""
    loops = []
    for kernel in assembly.split("// -- End function"):
        bodies = [match[2] for match in INNER_LOOP.finditer(kernel)]
        products = [
            body
            for body in bodies
            if re.search(r"\tfmla\t.*\]|(dot|mmla)\t", body)
            and not re.search(r"\tst[rpu](?!.*Spill)", body)
        ]
        if products:
            loops.append(max(products, key=count_multiplies))
    return loops


def keep_loads(loop: str) -> str:
    return "".join(re.findall(r"\tld.*\n", loop))


def has_one_row(loop: str) -> bool:
    """Each weight is then used once, so no such loop can reach the multiply peak."""
    rows = set(re.findall(r"v(\d+)\.\w+\[\d\]$", loop, re.MULTILINE))
    return len(rows) == 1 and len(re.findall(rf"\b[vq]{rows.pop()}\b", keep_loads(loop))) == 1


def count_cycles(loop: str, core: str) -> float:
    command = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=loop, text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def report(loops: list[str], limits: list[float], core: str, name: str, verbose: bool) -> None:
    """`limits` are the fewest cycles that each loop could take."""
    shares = [limit / count_cycles(loop, core) for loop, limit in zip(loops, limits, strict=True)]
    spills = ["Spill" in loop or "Reload" in loop for loop in loops]
    for loop, share, spilled in zip(loops, shares, spills, strict=True):
        if verbose and (share < GOAL or spilled):
            print(f"{share:.0%} of {name}:\n{loop}")
    if loops:
        kinds = sorted(set(re.findall(MULTIPLY, "".join(loops))))
        print(
            f"  {len(loops)} of {', '.join(kinds)}, {sum(spills)} with spills, "
            f"{sum(share < GOAL for share in shares)} under {GOAL:.0%} of {name}; "
            f"median {statistics.median(shares):.0%}, least {min(shares):.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument(
        "--loops", action="store_true", help="print those under 85%% or with spills"
    )
    args, options = parser.parse_known_args()
    for cpu, core, peak in CORES:
        command = ["nnc", "compile", args.model, *options, "--emit", "asm"]
        command += ["--triple", "aarch64-linux-gnu", "--cpu", cpu]
        loops = find_main_loops(subprocess.check_output(command, text=True))
        print(f"{cpu}, simulated: {len(loops)} loops")
        tiles = [loop for loop in loops if not has_one_row(loop)]
        limits = [count_multiplies(loop) / peak for loop in tiles]
        report(tiles, limits, core, "the multiply peak", args.loops)
        rows = list(filter(has_one_row, loops))
        limits = [count_cycles(keep_loads(loop), core) for loop in rows]
        report(rows, limits, core, "the speed of their loads alone", args.loops)


if __name__ == "__main__":
    main()
