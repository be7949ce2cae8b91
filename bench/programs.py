"""Builds the C++ programs of native/ around a compiled model."""

import argparse
import subprocess
from pathlib import Path

import suites
from compare import ROOT


def make_parser(description: str | None, models: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="*", default=models, help=f"from {suites.TEN}, or 'ten'")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu", default="native", help="as for nnc compile")
    parser.add_argument("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    parser.add_argument("--model-dir", type=Path, default=ROOT / "build/models")
    return parser


def build(source: str, program: Path, *flags: str | Path) -> Path:
    path = ROOT / "bench/native" / source
    command = ["g++", "-std=c++20", "-O2", "-Wl,--as-needed", path, "-o", program, *flags]
    subprocess.run(command, check=True)
    return program


def compile_model(
    args: argparse.Namespace, model: Path, folder: Path, openmp: bool = True
) -> list[str | Path]:
    """Returns the flags that link the model and the runtime into a program."""
    nnc, options = args.nnc, ["--quiet", f"--cpu={args.cpu}"]
    subprocess.run([nnc, "compile", model, "-o", folder / "model.o", *options], check=True)
    flags = subprocess.check_output([nnc, "config", "--cflags", "--libs"], text=True).split()
    if not openmp:
        flags[flags.index("-lnnc_runtime")] += "_standalone"
    return [f"-I{folder}", folder / "model.o", *flags]
