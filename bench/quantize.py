"""Makes a case's int8 model with ONNX Runtime's quantiser, calibrated on the case's inputs."""

import logging
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from cases import Array, Case

# Static quantisation in the QDQ and QOperator formats, and dynamic quantisation.
FORMATS = ["int8", "int8-qoperator", "int8-dynamic"]


class _Samples:
    def __init__(self, samples: list[dict[str, Array]]) -> None:
        self.remaining = iter(samples)

    def get_next(self) -> dict[str, Array] | None:
        return next(self.remaining, None)


def _write(case: Case, form: str, path: Path) -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import quantization as ort

    logging.getLogger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        ort.quant_pre_process(case.model, prepared, skip_symbolic_shape=True)
        if form == "int8-dynamic":
            ort.quantize_dynamic(prepared, path, ["MatMul"], per_channel=True)
            return
        ort.quantize_static(
            prepared,
            path,
            _Samples([case.inputs]),
            ort.QuantFormat.QDQ if form == "int8" else ort.QuantFormat.QOperator,
            per_channel=True,
            # ONNX Runtime is several times faster on these than on signed ones.
            activation_type=ort.QuantType.QUInt8,
        )


def quantize(case: Case, form: str, folder: Path) -> Case:
    path = folder / f"{case.name}-{form}.onnx"
    if not path.exists():
        _write(case, form, path)
    return replace(case, model=path)
