"""Sessions, with the calls of ONNX Runtime's."""

import difflib
import mmap
import os
import struct
import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import numpy.typing as npt

from . import _cache, _runtime
from ._compiler import CompileOptions, StrPath


@dataclass(frozen=True)
class TensorInfo:
    """An input or output. A dynamic dimension is given by its name."""

    name: str
    shape: list[int | str]
    dtype: np.dtype[Any]

    @property
    def type(self) -> str:
        """The element type as ONNX writes it, such as "tensor(float)"."""
        name = {"float32": "float", "float64": "double"}.get(self.dtype.name, self.dtype.name)
        return f"tensor({name})"


def _tensor_info(name: str, shape: list[int | str], dtype: str) -> TensorInfo:
    if dtype == "bfloat16":
        import ml_dtypes  # noqa: F401  (registers the name with NumPy)
    return TensorInfo(name, shape, np.dtype(dtype))


def _check_names(given: Collection[str], known: Collection[str], role: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, list(known), n=1)
            advice = f"did you mean '{close[0]}'?" if close else f"it has {list(known)}"
            raise ValueError(f"the model has no {role} '{name}'; {advice}")


def _map(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _check_whole(path: Path) -> None:
    """The loader would crash on a library that is cut off. Its table of sections comes last."""
    header = struct.Struct("=4s36xQ10xHH2x")
    with path.open("rb") as file:
        magic, table, entry_size, entries = header.unpack(file.read(header.size).ljust(header.size))
    if magic != b"\x7fELF":
        raise OSError(f"'{path}' is not a shared library; InferenceSession takes a model")
    if path.stat().st_size < table + entry_size * entries:
        raise OSError(f"'{path}' is cut off")


_inodes_by_path: dict[Path, list[int]] = {}


def _loader_name(path: Path) -> bytes:
    """The loader knows libraries by name, so each version of a file needs its own spelling."""
    inode, seen = path.stat().st_ino, _inodes_by_path.setdefault(path, [])
    if inode not in seen:
        seen.append(inode)
    return os.fsencode(f"{path.parent}/{'./' * seen.index(inode)}{path.name}")


class Session:
    """A loaded library. Threads may share it, and it pickles with its compiled code."""

    def __init__(self, library: StrPath, threads: int = 0, device: int | None = None) -> None:
        if threads < 0 or (device or 0) < 0:
            raise ValueError("threads and device must not be negative")
        path = Path(library).absolute()
        _check_whole(path)
        self._placement = threads, device
        self._library = _runtime.open(
            _loader_name(path), threads, 0 if device is None else device + 1
        )
        inputs, outputs, weights = _runtime.describe(self._library)
        # Mapped, so that pickling does not depend on what later becomes of the paths.
        self._files = {name: _map(path.with_name(name)) for name in (path.name, weights) if name}
        self._inputs = [_tensor_info(*each) for each in inputs]
        self._outputs = [_tensor_info(*each) for each in outputs]
        self._input_names = [each.name for each in self._inputs]
        self._output_indices = {each.name: index for index, each in enumerate(self._outputs)}
        self._input_types = tuple(each.dtype for each in self._inputs)
        self._output_types = tuple(each.dtype for each in self._outputs)

    def get_inputs(self) -> list[TensorInfo]:
        return list(self._inputs)

    def get_outputs(self) -> list[TensorInfo]:
        return list(self._outputs)

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, npt.ArrayLike]
    ) -> list[npt.NDArray[Any]]:
        """Returns the named outputs, or all. A dense input of the right type is not copied."""
        values = [input_feed[name] for name in self._input_names if name in input_feed]
        if not len(values) == len(input_feed) == len(self._input_names):
            _check_names(input_feed, self._input_names, "input")
            missing = [name for name in self._input_names if name not in input_feed]
            raise ValueError(f"the inputs {missing} are missing")
        outputs = _runtime.run(self._library, values, self._input_types, self._output_types)
        if not output_names:
            return outputs
        _check_names(output_names, self._output_indices, "output")
        return [outputs[self._output_indices[name]] for name in output_names]

    def __getstate__(self) -> tuple[dict[str, bytes], int, int | None]:
        return {name: contents[:] for name, contents in self._files.items()}, *self._placement

    def __setstate__(self, state: tuple[dict[str, bytes], int, int | None]) -> None:
        files, threads, device = state
        Session.__init__(self, _cache.store(files) / next(iter(files)), threads, device)


class InferenceSession(Session):
    """Compiles a model file or a serialised ONNX model, or finds it in the cache, and loads it."""

    def __init__(
        self,
        model: StrPath | bytes,
        *,
        threads: int = 0,
        device: int | None = None,
        **options: Unpack[CompileOptions],
    ) -> None:
        if isinstance(model, bytes):
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "model.onnx")
                path.write_bytes(model)
                library = _cache.get_library(path, options)
        else:
            library = _cache.get_library(Path(model), options)
        super().__init__(library, threads, device)


def load(library: StrPath, *, threads: int = 0, device: int | None = None) -> Session:
    """Loads a shared library made by `nnc.compile` or `nnc compile`."""
    return Session(library, threads, device)
