"""Simulates a model's matrix-product loops on Arm cores with llvm-mca.

Prints, for each core, how near the loops come to its multiply-add peak. Nothing is run.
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
MULTIPLY = "(?:fmla|sdot|usdot|sudot|bfdot)"
INNER_LOOP = re.compile(
    r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*?\t(?:b\.\w+|cbn?z|tbn?z)\t.*?\1\n)", re.MULTILINE
)


def count_multiplies(loop: str) -> int:
    return len(re.findall(rf"\t{MULTIPLY}\t", loop))


def find_main_loops(assembly: str) -> list[str]:
    """Of each kernel, the loop with the most products among those that store nothing."""
    loops = []
    for kernel in assembly.split("// -- End function"):
        bodies = [match[2] for match in INNER_LOOP.finditer(kernel)]
        products = [
            body
            for body in bodies
            if re.search(r"\tfmla\t.*\]|dot\t", body)
            and not re.search(r"\tst[rpu](?!.*Spill)", body)
        ]
        if products:
            loops.append(max(products, key=count_multiplies))
    return loops


def count_cycles(loop: str, core: str) -> float:
    command = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=loop, text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--precision", default="fp32")
    parser.add_argument(
        "--loops", action="store_true", help="print those under 85%% or with spills"
    )
    args = parser.parse_args()
    for cpu, core, peak in CORES:
        command = ["nnc", "compile", args.model, "--precision", args.precision, "--emit", "asm"]
        command += ["--triple", "aarch64-linux-gnu", "--cpu", cpu]
        loops = find_main_loops(subprocess.check_output(command, text=True))
        shares = [count_multiplies(loop) / count_cycles(loop, core) / peak for loop in loops]
        spills = ["Spill" in loop or "Reload" in loop for loop in loops]
        for loop, share, spilled in zip(loops, shares, spills, strict=True):
            if args.loops and (share < GOAL or spilled):
                print(f"{share:.0%} of the peak:\n{loop}")
        kinds = sorted(set(re.findall(MULTIPLY, "".join(loops))))
        print(
            f"{cpu}: {len(loops)} loops of {', '.join(kinds)}, {sum(spills)} with spills, "
            f"{sum(share < GOAL for share in shares)} under {GOAL:.0%} of the peak; "
            f"median {statistics.median(shares):.0%}, least {min(shares):.0%}"
        )


if __name__ == "__main__":
    main()
