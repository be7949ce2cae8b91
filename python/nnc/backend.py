"""nnc as an ONNX backend, for `onnx.backend.test`. Needs the onnx package."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx.backend import base

from . import CompileError, InferenceSession

Inputs = Sequence[npt.ArrayLike] | Mapping[str, npt.ArrayLike] | npt.NDArray[Any]


class BackendRep(base.BackendRep):
    def __init__(self, model: onnx.ModelProto, options: dict[str, Any]) -> None:
        weights = {weight.name for weight in model.graph.initializer}
        self._names = [each.name for each in model.graph.input if each.name not in weights]
        self._model = model.SerializeToString()
        self._options = options
        self._session: InferenceSession | None
        try:
            self._session = InferenceSession(self._model, **options)
        except CompileError:
            # An input may decide the graph's structure, such as the axes of a reduction.
            self._session = None

    def run(self, inputs: Inputs, **kwargs: Any) -> tuple[Any, ...]:
        if isinstance(inputs, np.ndarray):
            inputs = [inputs]
        if not isinstance(inputs, Mapping):
            inputs = dict(zip(self._names, inputs, strict=True))
        if self._session:
            return tuple(self._session.run(None, inputs))
        feed = {name: np.asarray(value) for name, value in inputs.items()}
        sizes = [name for name, array in feed.items() if array.dtype.kind == "i" and array.ndim < 2]
        bound = {name: feed.pop(name) for name in sizes}
        return tuple(InferenceSession(self._model, bind=bound, **self._options).run(None, feed))


class Backend(base.Backend):
    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """`kwargs` are those of `InferenceSession`, such as target="vulkan"."""
        # ONNX's runner passes a case's tolerances along.
        options = {key: value for key, value in kwargs.items() if key not in ("rtol", "atol")}
        return BackendRep(model, options)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


prepare = Backend.prepare
run_model = Backend.run_model
supports_device = Backend.supports_device
