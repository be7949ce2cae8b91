"""The engines under comparison. Each lives in a process of its own and imports its library there.

To add one, subclass `Engine` and list it in `ENGINES`, and in `DEFAULT_ENGINES` for its target.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from cases import Array, Case


@dataclass(frozen=True)
class Settings:
    nnc: Path
    target: str
    precision: str
    threads: int
    dynamic: bool
    nnc_flags: list[str]
    scratch: Path


class Engine(ABC):
    def __init__(self, case: Case, settings: Settings) -> None:
        self.case = case
        self.settings = settings
        # Figures beside the timing, such as the cost of compiling.
        self.facts: dict[str, float] = {}
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Compiles or loads the model."""

    @abstractmethod
    def run(self) -> list[Array]:
        """One call, from host inputs to host outputs."""

    def get_facts(self) -> dict[str, float]:
        return self.facts

    def median_ms(self, seconds: float) -> float:
        self._time_calls(seconds / 5)
        return 1e3 * statistics.median(self._time_calls(seconds))

    def _time_calls(self, seconds: float) -> list[float]:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while (start := time.perf_counter()) < deadline or len(times) < 3:
            self.run()
            times.append(time.perf_counter() - start)
        return times


class Nnc(Engine):
    """Compiles a shared library and times it with `nnc bench`."""

    def prepare(self) -> None:
        case, settings = self.case, self.settings
        self.library = settings.scratch / "model.so"
        self.run_flags = [f"--threads={settings.threads}"]
        flags = [f"--target={settings.target}", f"--precision={settings.precision}"]
        for index, (name, array) in enumerate(case.inputs.items()):
            path = settings.scratch / f"input_{index}.npy"
            np.save(path, array)
            if name in case.constants:
                flags.append(f"--bind={name}={path}")
                continue
            self.run_flags.append(f"--input={name}={path}")
            if array.ndim and not settings.dynamic:
                flags.append(f"--shape={name}={'x'.join(map(str, array.shape))}")
        self._compile([*flags, *settings.nnc_flags])

    def _compile(self, flags: list[str]) -> None:
        command = [str(self.settings.nnc), "compile", str(self.case.model), "-o", str(self.library)]
        start = time.perf_counter()
        with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            messages = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(messages)
        self.facts["compile_s"] = time.perf_counter() - start
        self.facts["compile_peak_mb"] = usage.ru_maxrss / 1024

    def _nnc(self, command: str, *flags: str) -> str:
        arguments = [str(self.settings.nnc), command, str(self.library), *self.run_flags, *flags]
        result = subprocess.run(arguments, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(result.stderr or f"nnc {command} ended with {result.returncode}")
        return result.stdout

    def run(self) -> list[Array]:
        folder = self.settings.scratch / "outputs"
        self._nnc("run", f"--output-dir={folder}")
        return [np.load(folder / f"output_{i}.npy") for i in range(len(os.listdir(folder)))]

    def median_ms(self, seconds: float) -> float:
        return float(json.loads(self._nnc("bench", "--json", f"--seconds={seconds}"))["median_ms"])


class NncPython(Nnc):
    """The same library, called through the build tree's Python package."""

    median_ms = Engine.median_ms

    def prepare(self) -> None:
        super().prepare()
        sys.path.insert(0, str(self.settings.nnc.parent.parent / "python"))
        import nnc

        self.session = nnc.load(self.library, threads=self.settings.threads)
        self.feed = {each.name: self.case.inputs[each.name] for each in self.session.get_inputs()}

    def run(self) -> list[Array]:
        outputs: list[Array] = self.session.run(None, self.feed)
        return outputs


class OnnxRuntime(Engine):
    optimize = True

    def prepare(self) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime as ort

        options = ort.SessionOptions()
        options.intra_op_num_threads = self.settings.threads
        options.log_severity_level = 3
        if not self.optimize:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        self.session = ort.InferenceSession(self.case.model, options, ["CPUExecutionProvider"])

    def run(self) -> list[Array]:
        outputs: list[Array] = self.session.run(None, self.case.inputs)
        return outputs


class PlainOnnxRuntime(OnnxRuntime):
    """The reference for every other engine's outputs."""

    optimize = False


class OpenVino(Engine):
    def prepare(self) -> None:
        # OpenVINO reports its use over the network unless this import fails.
        sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
        import openvino

        core = openvino.Core()
        model = core.read_model(self.case.model)
        if not self.settings.dynamic:
            model.reshape({name: list(array.shape) for name, array in self.case.inputs.items()})
        config = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.settings.threads,
            # Left alone, it picks bf16 on a CPU that has it.
            "INFERENCE_PRECISION_HINT": self.settings.precision.replace("fp", "f"),
        }
        self.request = core.compile_model(model, "CPU", config).create_infer_request()

    def run(self) -> list[Array]:
        outputs = self.request.infer(self.case.inputs, share_inputs=True, share_outputs=True)
        return list(outputs.to_tuple())


class InFp32(Engine):
    """Ignores the precision that the other engines are asked for."""

    def __init__(self, case: Case, settings: Settings) -> None:
        super().__init__(case, replace(settings, precision="fp32"))


class NncInFp32(InFp32, Nnc):
    pass


class OpenVinoInFp32(InFp32, OpenVino):
    pass


class Iree(Engine):
    def prepare(self) -> None:
        import iree.compiler
        import iree.runtime

        imported = self.settings.scratch / "model.mlir"
        importer = [sys.executable, "-m", "iree.compiler.tools.import_onnx"]
        start = time.perf_counter()
        subprocess.run([*importer, str(self.case.model), "-o", str(imported)], check=True)
        binary = iree.compiler.compile_file(
            str(imported),
            target_backends=["llvm-cpu"],
            extra_args=["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3"],
        )
        self.facts["compile_s"] = time.perf_counter() - start
        iree.runtime.flags.parse_flags(f"--task_topology_group_count={self.settings.threads}")
        driver = "local-task" if self.settings.threads > 1 else "local-sync"
        module = iree.runtime.load_vm_flatbuffer(binary, driver=driver)
        self.function = module[module.vm_module.function_names[0].removesuffix("$async")]

    def run(self) -> list[Array]:
        results = self.function(*self.case.inputs.values())
        return [r.to_host() for r in (results if isinstance(results, tuple) else [results])]


ENGINES: dict[str, type[Engine]] = {
    "nnc": Nnc,
    "nnc-python": NncPython,
    "nnc-fp32": NncInFp32,
    "onnxruntime": OnnxRuntime,
    "openvino": OpenVino,
    "openvino-fp32": OpenVinoInFp32,
    "iree": Iree,
}
DEFAULT_ENGINES = {"cpu": ["nnc", "onnxruntime", "openvino"], "vulkan": ["nnc"]}
