"""The engines that `gpu.py` compares."""

import ctypes
import importlib.util
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import library
import numpy as np
from cases import Array
from engines import Engine, Nnc, Settings


@dataclass(frozen=True)
class GpuSettings(Settings):
    matrices: bool = True
    # Where converted models are kept.
    model_dir: Path = Path()
    # Whether the case's name is one that architectures.build takes.
    is_architecture: bool = True


def export(name: str, folder: Path, exporter: str = "dynamo", batch: int = 1) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        script = Path(__file__).with_name("export.py")
        flags = [f"--exporter={exporter}", f"--batch={batch}", f"--output-dir={folder}"]
        subprocess.run([sys.executable, script, name, *flags], check=True, capture_output=True)
    return path


class GpuEngine(Engine):
    settings: GpuSettings

    def time_round(self, number: int, seconds: float) -> float:
        """Starts each round on another core, so that no one core decides the median."""
        cores = sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(0, [cores[number % len(cores)]])
        os.sched_setaffinity(0, cores)
        return self.median_ms(seconds)


class NncVulkan(GpuEngine, Nnc):
    """Keeps a session open and calls it from Python, as the peers are."""

    def prepare(self) -> None:
        super().prepare()
        compiled = library.Library(self.library)
        device = compiled.open_device(None if self.settings.matrices else "matrix")
        start = time.perf_counter()
        self.session = library.Session(compiled, device)
        self.facts["session_s"] = time.perf_counter() - start
        self.use_mapped(False)

    def use_mapped(self, mapped: bool) -> None:
        inputs = self.case.inputs
        self.session.bind([inputs[n] for n in inputs if n not in self.case.constants], mapped)

    def run(self) -> list[Array]:
        self.session.run()
        return self.session.outputs

    median_ms = Engine.median_ms

    def profile(self) -> list[dict[str, Any]]:
        return self.session.profile(runs=20)


def _turn_off_cooperative_matrices(options: Any) -> None:
    """ncnn's binding lacks this flag, which in its Option is the byte before a flag that it has."""
    # A pybind11 object holds its C++ pointer right after Python's header.
    address = ctypes.c_void_p.from_address(id(options) + object.__basicsize__).value
    assert address
    fields = (ctypes.c_uint8 * 128).from_address(address)
    before = np.array(fields)
    options.use_winograd23_convolution = False
    (offset,) = np.flatnonzero(np.array(fields) != before).tolist()
    options.use_winograd23_convolution = True
    assert fields[offset - 1] == 1
    fields[offset - 1] = 0


def _turn_off_fp16(options: Any) -> None:
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False


class NcnnVulkan(GpuEngine):
    """ncnn's defaults, which in fp16 include fp16 arithmetic. It has no batches."""

    def configure(self, options: Any) -> None:
        options.use_vulkan_compute = True
        if not self.settings.matrices:
            _turn_off_cooperative_matrices(options)
        if self.settings.precision == "fp32":
            _turn_off_fp16(options)

    def prepare(self) -> None:
        self.is_converted = self.case.model.suffix != ".param"
        graph = Path(f"{self._convert()}.ncnn.param") if self.is_converted else self.case.model
        import ncnn

        self.net = ncnn.Net()
        self.configure(self.net.opt)
        wants_gpu = self.net.opt.use_vulkan_compute
        if self.net.load_param(str(graph)) or self.net.load_model(str(graph.with_suffix(".bin"))):
            raise RuntimeError("ncnn cannot load the model")
        if wants_gpu and not self.net.opt.use_vulkan_compute:
            raise RuntimeError("ncnn found no GPU")
        inputs, self.outputs = self.case.inputs, self.net.output_names()
        if self.is_converted:
            inputs = {f"in{index}": array[0] for index, array in enumerate(inputs.values())}
            self.outputs = [f"out{index}" for index in range(len(self.outputs))]
        self.arrays = {
            name: np.ascontiguousarray(array, np.int32 if array.dtype.kind == "i" else np.float32)
            for name, array in inputs.items()
        }
        self.inputs = {name: ncnn.Mat(array) for name, array in self.arrays.items()}

    def _convert(self) -> Path:
        folder = self.settings.model_dir.resolve() / "ncnn" / self.case.name
        stem = folder / "model"
        if Path(f"{stem}.ncnn.bin").exists():
            return stem
        folder.mkdir(parents=True, exist_ok=True)
        original = self.case.model
        if self.settings.is_architecture:
            # pnnx does better with the older exporter's files.
            original = export(
                self.case.name, self.settings.model_dir / "torchscript", "torchscript"
            )
        source = folder / "model.onnx"
        source.unlink(missing_ok=True)
        source.symlink_to(original.resolve())
        shapes = ",".join(
            str(list(array.shape)).replace(" ", "") + ("i64" if array.dtype.kind == "i" else "")
            for array in self.case.inputs.values()
        )
        package = importlib.util.find_spec("pnnx")
        if not package or not package.origin:
            raise RuntimeError("pnnx is not installed")
        command = [Path(package.origin).with_name("pnnx"), source, f"inputshape={shapes}", "fp16=0"]
        subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, check=True)
        return stem

    def run(self) -> list[Array]:
        outputs = []
        with self.net.create_extractor() as extractor:
            for name, mat in self.inputs.items():
                extractor.input(name, mat)
            for name in self.outputs:
                status, mat = extractor.extract(name)
                if status:
                    raise RuntimeError(f"ncnn returned {status}")
                # A detection layer gives no blob if it finds no box.
                array = np.zeros((0, 6), np.float32) if mat.empty() else np.array(mat)
                outputs.append(array[np.newaxis] if self.is_converted else array)
        return outputs


class PlainNcnn(NcnnVulkan):
    """On the CPU in fp32, as the reference for a model in ncnn's format."""

    def configure(self, options: Any) -> None:
        options.use_vulkan_compute = options.use_winograd_convolution = False
        options.use_bf16_storage = options.use_bf16_packed = False
        _turn_off_fp16(options)


class TorchGraph(GpuEngine):
    """Channels-last, with the copies from and to pinned memory inside one CUDA graph."""

    def prepare(self) -> None:
        if not self.settings.is_architecture:
            raise RuntimeError("PyTorch has no such model")
        import architectures
        import torch

        torch.backends.cudnn.benchmark = True
        torch.backends.cudnn.allow_tf32 = False
        dtype = {"fp32": torch.float32, "fp16": torch.float16}[self.settings.precision]
        layout = torch.channels_last
        self.model = architectures.build(self.case.name).to("cuda", dtype)
        self.model.to(memory_format=layout)
        self.pinned = [torch.from_numpy(a).pin_memory() for a in self.case.inputs.values()]

        def forward() -> torch.Tensor:
            inputs = [tensor.to("cuda", non_blocking=True) for tensor in self.pinned]
            inputs = [x.to(dtype, memory_format=layout) if x.ndim == 4 else x for x in inputs]
            result: torch.Tensor = self.model(*inputs).float()
            return result

        self.stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        torch.cuda.set_stream(self.stream)
        with torch.no_grad():
            for _ in range(3):
                output = forward().cpu().pin_memory()
            self.graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self.graph, stream=self.stream):
                output.copy_(forward(), non_blocking=True)
        self.outputs = [output.numpy()]

    def run(self) -> list[Array]:
        self.graph.replay()
        self.stream.synchronize()
        return self.outputs


ENGINES: dict[str, type[Engine]] = {"nnc": NncVulkan, "ncnn": NcnnVulkan, "torch": TorchGraph}
