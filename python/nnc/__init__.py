"""Compile neural networks ahead of time, and run them on NumPy arrays."""

from ._compiler import CompileError, CompileOptions, compile
from ._session import InferenceSession, Session, TensorInfo, load

__all__ = [
    "CompileError",
    "CompileOptions",
    "InferenceSession",
    "Session",
    "TensorInfo",
    "compile",
    "load",
]
