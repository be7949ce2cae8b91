"""Calls the compiler in a process of its own: its LLVM and protobuf would clash with others'."""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack

import numpy as np
import numpy.typing as npt

EXECUTABLE = Path(__file__).parent / "toolchain/bin/nnc"

StrPath = str | os.PathLike[str]


class CompileError(RuntimeError):
    """The compiler refused a model or an option."""


class CompileOptions(TypedDict, total=False):
    """The options of `nnc compile`, under the same names."""

    target: Literal["cpu", "vulkan"]
    triple: str
    cpu: str | Sequence[str]
    gpu: str | Sequence[str]
    precision: Literal["fp32", "fp16", "bf16"]
    fp16: Literal["packed", "storage", "arithmetic"]
    keep_fp32: str | Sequence[str]
    storage: Literal["buffer", "image"]
    pack: Literal[1, 4, 8, 16]
    shape: Mapping[str, Sequence[int | None]]
    dim: Mapping[str, int]
    bind: Mapping[str, npt.ArrayLike]
    output: str | Sequence[str]
    image: Mapping[str, str]
    mean: float | Sequence[float]
    std: float | Sequence[float]
    bgr: bool
    name: str
    external_weights: bool


def _flags(options: CompileOptions, scratch: Path) -> Iterator[str]:
    for key, value in options.items():
        flag = "--" + key.replace("_", "-")
        if key not in CompileOptions.__annotations__:
            raise TypeError(f"unknown option '{key}'; see help(nnc.CompileOptions)")
        if isinstance(value, Mapping):
            for index, (name, item) in enumerate(value.items()):
                if key == "bind":
                    np.save(path := scratch / f"{index}.npy", item)
                    yield f"{flag}={name}={path}"
                else:
                    parts = ("?" if part is None else str(part) for part in np.ravel(item))
                    yield f"{flag}={name}={'x'.join(parts)}"
        elif isinstance(value, bool):
            yield from [flag] * value
        elif value is not None:
            yield from (f"{flag}={item}" for item in np.ravel(np.asarray(value)))


def run_compiler(model: StrPath, output: StrPath, options: CompileOptions) -> list[Path]:
    """Returns the files that the compiler read for the model."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        depfile = scratch / "model.d"
        command: list[StrPath] = [EXECUTABLE, "compile", "--quiet", "--depfile", depfile]
        command += [*_flags(options, scratch), "-o", output, "--", model]
        result = subprocess.run(command, stderr=subprocess.PIPE, errors="replace", check=False)
        if result.returncode:
            message = result.stderr.strip().removeprefix("nnc: error: ")
            raise CompileError(message or f"nnc ended with status {result.returncode}")
        sources = os.fsdecode(depfile.read_bytes()).removesuffix("\n").split(" \\\n  ")[1:]
        paths = [Path(re.sub(r"\\(?=[ #])|\$(\$)", r"\1", source)) for source in sources]
        return [path for path in paths if path.parent != scratch]


def compile(model: StrPath, path: StrPath, /, **options: Unpack[CompileOptions]) -> Path:
    """Compiles `model` to the .o, .a or .so file `path`, with a C header beside it."""
    run_compiler(model, path, options)
    return Path(path)
