"""Calls a Vulkan model's shared library through its C API."""

import ctypes
from ctypes import POINTER, Structure, byref, c_char_p, c_int64, c_size_t, c_uint32, c_uint64
from ctypes import c_void_p as Address
from pathlib import Path
from typing import Any

import numpy as np
from cases import Array

DTYPES = {1: "f4", 2: "u1", 3: "i1", 6: "i4", 7: "i8", 9: "?", 10: "f2"}


class Tensor(Structure):
    _fields_ = [
        ("data", Address),
        ("size", c_size_t),
        ("shape", POINTER(c_int64)),
        ("rank", c_size_t),
    ]


class Buffer(Structure):
    _fields_ = [("data", Address), ("capacity", c_size_t)]


class TensorInfo(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("shape", Address),
        ("dim_names", Address),
        ("rank", c_uint32),
        ("dtype", c_uint32),
    ]


class Options(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("threads_and_device", c_uint32 * 2),
        ("unused", Address * 5),
        ("vulkan", Address),
    ]


class VulkanOptions(Structure):
    _fields_ = [("struct_size", c_size_t), ("device", Address)]


class DeviceOptions(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("device_and_assume_idle", c_uint32 * 2),
        ("disabled_features", c_char_p),
        ("pipeline_cache", c_char_p),
        ("pipeline_cache_size", c_size_t),
    ]


class ProfileEntry(Structure):
    _fields_ = [
        ("name", c_char_p),
        ("shapes", c_char_p),
        *((name, c_uint64) for name in ("calls", "flops", "bytes", "nanoseconds")),
    ]


class Library:
    def __init__(self, path: Path) -> None:
        self.api = ctypes.CDLL(str(path))
        self.api.nnc_last_error.restype = c_char_p
        self.api.nnc_library_model.restype = Address
        self.api.nnc_model_output.restype = POINTER(TensorInfo)
        self.model = Address(self.api.nnc_library_model())

    def check(self, status: int) -> None:
        if status:
            raise RuntimeError(self.api.nnc_last_error().decode())

    def open_device(self, disabled: str | None = None, cache: bytes = b"") -> Address:
        options = DeviceOptions(
            struct_size=ctypes.sizeof(DeviceOptions),
            disabled_features=disabled.encode() if disabled else None,
            pipeline_cache=cache,
            pipeline_cache_size=len(cache),
        )
        device = Address()
        self.check(self.api.nnc_vulkan_device_create(byref(options), byref(device)))
        return device

    def save_pipeline_cache(self, device: Address) -> bytes:
        size = c_size_t()
        self.check(self.api.nnc_vulkan_save_pipeline_cache(device, None, byref(size)))
        data = ctypes.create_string_buffer(size.value)
        self.check(self.api.nnc_vulkan_save_pipeline_cache(device, data, byref(size)))
        return data.raw[: size.value]


class Session:
    def __init__(self, library: Library, device: Address) -> None:
        self.library, self.api, self.handle = library, library.api, Address()
        vulkan = VulkanOptions(ctypes.sizeof(VulkanOptions), device)
        options = Options(struct_size=ctypes.sizeof(Options), vulkan=ctypes.addressof(vulkan))
        library.check(
            self.api.nnc_session_create(library.model, byref(options), byref(self.handle))
        )
        self.output_count = self.api.nnc_model_output_count(library.model)

    def bind(self, inputs: list[Array], mapped: bool) -> None:
        """Makes `run` use these inputs, from their own memory or copied once to the session's."""
        self.inputs = inputs
        tensors = (Tensor * len(inputs))()
        for index, array in enumerate(inputs):
            shape, rank = (c_int64 * array.ndim)(*array.shape), c_size_t(array.ndim)
            if mapped:
                data = Address()
                status = self.api.nnc_session_input_buffer(
                    self.handle, c_size_t(index), shape, rank, byref(data)
                )
                self.library.check(status)
                ctypes.memmove(data, array.ctypes.data, array.nbytes)
            else:
                tensors[index] = Tensor(array.ctypes.data, array.nbytes, shape, rank)
        buffers = (Buffer * self.output_count)()
        self.arguments = (tensors, c_size_t(len(tensors)), buffers, c_size_t(len(buffers)))
        self.run()
        self.outputs = [self._view_output(index) for index in range(self.output_count)]
        if not mapped:
            self.outputs = [np.zeros_like(array) for array in self.outputs]
            for index, array in enumerate(self.outputs):
                buffers[index] = Buffer(array.ctypes.data, array.nbytes)

    def run(self) -> None:
        self.library.check(self.api.nnc_session_run(self.handle, *self.arguments))

    def _view_output(self, index: int) -> Array:
        tensor = Tensor()
        self.library.check(self.api.nnc_session_output(self.handle, c_size_t(index), byref(tensor)))
        info = self.api.nnc_model_output(self.library.model, c_size_t(index)).contents
        data = (ctypes.c_char * tensor.size).from_address(tensor.data)
        return np.frombuffer(data, DTYPES[info.dtype]).reshape(tensor.shape[: tensor.rank])

    def profile(self, runs: int) -> list[dict[str, Any]]:
        """Each kernel's mean over `runs` runs."""
        self.library.check(self.api.nnc_session_set_profiling(self.handle, 1))
        for _ in range(runs):
            self.run()
        entries, count = POINTER(ProfileEntry)(), c_size_t()
        self.library.check(self.api.nnc_session_profile(self.handle, byref(entries), byref(count)))
        rows = [
            {
                "name": entry.name.decode(),
                "shapes": entry.shapes.decode(),
                "us": entry.nanoseconds / runs / 1e3,
                "flops": entry.flops / runs,
                "bytes": entry.bytes / runs,
            }
            for entry in entries[: count.value]
            if entry.calls
        ]
        self.library.check(self.api.nnc_session_set_profiling(self.handle, 0))
        return rows
