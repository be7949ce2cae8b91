from typing import Any

import numpy as np
import numpy.typing as npt

class Library: ...

_Tensors = list[tuple[str, list[int | str], str]]

def open(path: bytes, threads: int, device: int, /) -> Library: ...
def describe(library: Library, /) -> tuple[_Tensors, _Tensors, str | None]: ...
def run(
    library: Library,
    values: list[npt.ArrayLike],
    input_types: tuple[np.dtype[Any], ...],
    output_types: tuple[np.dtype[Any], ...],
    /,
) -> list[npt.NDArray[Any]]: ...
