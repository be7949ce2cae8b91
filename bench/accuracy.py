"""Decides whether an engine's outputs match the reference."""

from dataclasses import dataclass

import numpy as np
from cases import Array

FP32_TOLERANCE = 1e-4
ELEMENT_FLOOR = 1e-7
# Seeded weights amplify rounding, so these catch a broken kernel and do not judge accuracy.
NARROW_TOLERANCE = {"fp16": 0.1, "bf16": 0.5, "int8": 0.2}


def relative_error(actual: Array, expected: Array) -> float:
    """The relative L2 error, or 0 when the difference is below the floor."""
    if actual.shape != expected.shape:
        return np.inf
    wide = expected.astype(np.float64)
    difference = np.linalg.norm(actual.astype(np.float64) - wide)
    if difference <= ELEMENT_FLOOR * np.sqrt(wide.size):
        return 0.0
    return float(difference / np.linalg.norm(wide)) if np.isfinite(difference) else np.inf


@dataclass
class Reference:
    """ONNX Runtime's outputs without and with its optimisations."""

    plain: list[Array]
    optimized: list[Array]

    def check(self, outputs: list[Array], precision: str) -> tuple[float, bool]:
        """Returns the worst output's error, and whether every output is within its tolerance."""
        tolerance = NARROW_TOLERANCE.get(precision.partition("-")[0], FP32_TOLERANCE)
        worst, matches = 0.0, True
        for actual, plain, optimized in zip(outputs, self.plain, self.optimized, strict=True):
            error = relative_error(actual, plain)
            worst = max(worst, error)
            matches &= error <= max(tolerance, 3 * relative_error(optimized, plain))
        return worst, matches
