"""Writes docs/operators.md from the results of the conformance cases."""

import re
from pathlib import Path

import onnx

INTRODUCTION = Path(__file__).with_name("introduction.md")


def write_report(path, cases, exceptions):
    passed = sum(case.status == "PASS" for case in cases)
    lines = [
        "<!-- Written by `scripts/conformance --report docs/operators.md`. -->",
        "",
        INTRODUCTION.read_text(),
        "## The standard's test cases",
        "",
        f"On the CPU, {passed:,} of {len(cases):,} cases pass. They are those of onnx "
        f"{onnx.__version__} whose inputs and outputs are numeric tensors of at least 8 bits, "
        "without 8-bit floats, random operators, image decoding and other domains. "
        "`scripts/conformance` runs them through `nnc test`. The others:",
        "",
        "| Cases | Why |",
        "|---|---|",
    ]
    for entry in exceptions:
        names = ", ".join(f"`{re.sub('.*/', '', name)}`" for name in entry["cases"])
        lines.append(f"| {names} | {entry['reason']} |")
    lines += [
        "",
        "A case counts for each operator that it uses.",
        "",
        "| Operator | Cases | Passed |",
        "|---|--:|--:|",
    ]
    for operator in sorted(set().union(*(case.operators for case in cases))):
        statuses = [case.status for case in cases if operator in case.operators]
        lines.append(f"| {operator} | {len(statuses)} | {statuses.count('PASS')} |")
    path.write_text("\n".join(lines) + "\n")
