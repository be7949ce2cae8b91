"""Runs the cases of the onnx package whose inputs and outputs are plain numeric tensors.

Fails unless each passes or is listed in exceptions.toml. Options after `--` go to `nnc test`.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import TensorProto as Types
from report import write_report

DATA = Path(onnx.__file__).parent / "backend/test/data"
EXCEPTIONS = tomllib.loads(Path(__file__).with_name("exceptions.toml").read_text())["exception"]
NUMERIC = {*range(Types.FLOAT, Types.UINT64 + 1), Types.BFLOAT16} - {Types.STRING}
RANDOM_OR_IMAGE = re.compile("bernoulli|training_dropout|image_decoder")
# Cases per process, which bounds its memory.
BATCH = 100


@dataclass
class Case:
    name: str
    folder: Path
    operators: set[str]
    status: str = ""
    detail: str = ""


def list_nodes(graph):
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from list_nodes(attribute.g)


def find_cases():
    for path in sorted(DATA.glob("*/*/model.onnx")):
        graph = onnx.load(path).graph
        nodes = list(list_nodes(graph))
        types = {value.type.tensor_type.elem_type for value in [*graph.input, *graph.output]}
        name = path.parent.relative_to(DATA).as_posix()
        is_standard = all(node.domain in ("", "ai.onnx") for node in nodes)
        if types <= NUMERIC and is_standard and not RANDOM_OR_IMAGE.search(name):
            yield Case(name, path.parent, {node.op_type for node in nodes})


def rewrite(case, model, folder):
    """The same data with another model."""
    folder.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for data in case.folder.glob("test_data_set_*"):
        (folder / data.name).symlink_to(data)
    return Case(case.name, folder, case.operators)


def open_dimensions(case, scratch):
    """Leaves no axis of the first input, nor of an input of its shape, a fixed extent."""
    model = onnx.load(case.folder / "model.onnx")
    shapes = [value.type.tensor_type.shape for value in model.graph.input]
    for shape in [shape for shape in shapes if shape == shapes[0]]:
        for dimension in shape.dim:
            dimension.Clear()
    return rewrite(case, model, scratch / case.name)


def run_batch(cases, flags):
    """A case that ends the process has crashed, and the rest start again."""
    while cases:
        command = ["nnc", "test", *flags, *(case.folder for case in cases)]
        result = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if result.returncode == 2:
            sys.exit(result.stderr)
        lines = re.findall(r"^(PASS|REFUSED|WRONG) (.*)", result.stdout, re.MULTILINE)
        for case, (status, rest) in zip(cases, lines, strict=False):
            case.status = status
            case.detail = re.sub(re.escape(str(case.folder)) + "(/model.onnx)?(: )?", "", rest)
        cases = cases[len(lines) :]
        if cases:
            cases[0].status, cases[0].detail = "CRASHED", result.stderr[:300]
            cases = cases[1:]


def get_expected_status(case):
    return next((entry["status"] for entry in EXCEPTIONS if case.name in entry["cases"]), "PASS")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--match", default="", help="only cases whose name has this pattern")
    parser.add_argument("--every", type=int, default=1, help="only every Nth case")
    parser.add_argument("--symbolic", action="store_true", help="open the first input's extents")
    parser.add_argument("--jobs", type=int, default=1, help="processes to run at once")
    parser.add_argument("--report", type=Path, help="write the table of operators here")
    parser.add_argument("flags", nargs="*", help=argparse.SUPPRESS)
    return parser.parse_args()


def main():
    args = parse_arguments()
    cases = [case for case in find_cases() if re.search(args.match, case.name)][:: args.every]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:
        if args.symbolic:
            cases = [open_dimensions(case, Path(scratch)) for case in cases]
        batches = [cases[start : start + BATCH] for start in range(0, len(cases), BATCH)]
        list(pool.map(lambda batch: run_batch(batch, args.flags), batches))

    unexpected = [case for case in cases if case.status != get_expected_status(case)]
    for case in unexpected:
        print(case.status, case.name, case.detail)
    counts = Counter(case.status for case in cases)
    print(f"{len(cases)} cases:", *(f"{n} {status}," for status, n in counts.most_common()), end="")
    print(f" {len(unexpected)} unexpected")
    if args.report and not unexpected:
        write_report(args.report, cases, EXCEPTIONS)
    return 1 if unexpected or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
