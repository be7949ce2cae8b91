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
INNER_LOOP = re.compile(
    r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*?\t(?:b\.\w+|cbn?z|tbn?z)\t.*?\1\n)", re.MULTILINE
)


def find_main_loops(assembly: str) -> list[str]:
    """Of each kernel, the loop with the most multiply-adds by lane among those storing nothing."""
    loops = []
    for kernel in assembly.split("// -- End function"):
        bodies = [match[2] for match in INNER_LOOP.finditer(kernel)]
        products = [
            body
            for body in bodies
            if re.search(r"\tfmla\t.*\]", body) and not re.search(r"\tst[rpu](?!.*Spill)", body)
        ]
        if products:
            loops.append(max(products, key=lambda body: body.count("\tfmla\t")))
    return loops


def count_cycles(loop: str, core: str) -> float:
    command = ["llvm-mca-22", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={ITERATIONS}"]
    report = subprocess.check_output(command, input=loop, text=True)
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    model = parser.parse_args().model
    for cpu, core, peak in CORES:
        command = ["nnc", "compile", model, "--triple", "aarch64-linux-gnu", "--cpu", cpu]
        loops = find_main_loops(subprocess.check_output([*command, "--emit", "asm"], text=True))
        shares = [loop.count("\tfmla\t") / count_cycles(loop, core) / peak for loop in loops]
        spills = sum("Spill" in loop or "Reload" in loop for loop in loops)
        print(
            f"{cpu}: {len(loops)} loops, {spills} with spills; of the peak, "
            f"median {statistics.median(shares):.0%}, least {min(shares):.0%}"
        )


if __name__ == "__main__":
    main()
