"""Times the compiler on large graphs and on ones of a tenth the size, in seconds of CPU."""

import argparse
import resource
import subprocess
import tempfile
from pathlib import Path

import onnx


def chain(count: int) -> str:
    kinds = ["Tanh(x{0})", "Add(x{0}, x0)", "Mul(x{0}, x0)", "Softsign(x{0})"]
    steps = (f"x{n + 1} = {kinds[n % len(kinds)].format(n)}" for n in range(count))
    return f"{' '.join(steps)} y = Identity(x{count})"


def convolutions(count: int) -> str:
    steps = (
        f"c{n} = Conv<pads = [1, 1, 1, 1]>(x{n}, w) x{n + 1} = Relu(c{n})"
        for n in range(count // 2)
    )
    return f"{' '.join(steps)} y = Identity(x{count // 2})"


def branches(count: int) -> list[str]:
    return [f"b{n} = LeakyRelu<alpha = {n + 2}.5>(x0)" for n in range(count)]


def wide_concat(count: int) -> str:
    names = ", ".join(f"b{n}" for n in range(count))
    return f"{' '.join(branches(count))} y = Concat<axis = 1>({names})"


def wide_sum(count: int) -> str:
    names = ", ".join(f"b{n}" for n in range(count))
    return f"{' '.join(branches(count))} y = Sum({names})"


GRAPHS = {graph.__name__: graph for graph in (chain, convolutions, wide_concat, wide_sum)}


def time_compile(body: str, shape: str, folder: Path) -> float:
    weights = ", ".join(str(n / 1000) for n in range(8 * 8 * 9))
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["" : 18]> main (float[{shape}] x0) => (float[] y) '
        f"<float[8, 8, 3, 3] w = {{{weights}}}> {{ {body} }}"
    )
    onnx.save(model, folder / "model.onnx")
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["nnc", "compile", "--quiet", "model.onnx"], cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", default="1, 8, 16, 16", help='a dynamic one is "n, 8, h, w"')
    parser.add_argument("--nodes", type=int, default=20_000)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.graphs:
            small, large = (
                time_compile(GRAPHS[name](size), args.shape, Path(folder))
                for size in (args.nodes // 10, args.nodes)
            )
            print(f"{name}: {small:.2f} s, {large:.2f} s, {large / small:.1f} times", flush=True)


if __name__ == "__main__":
    main()
