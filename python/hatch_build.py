"""Puts the compiler and the extension module into the wheel, building them first."""

import os
import platform
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class BuildHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        # pip's isolation would hide NumPy from the Python that the build looks in.
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        subprocess.run([root / "scripts/package", "stage"], env=environment, check=True)

        glibc = platform.libc_ver()[1].replace(".", "_")
        build_data["pure_python"] = False
        build_data["tag"] = f"cp311-abi3-manylinux_{glibc}_{platform.machine()}"
        build_data["force_include"] = {
            str(root / "build/stage"): "nnc/toolchain",
            str(root / "build/python/nnc/_runtime.abi3.so"): "nnc/_runtime.abi3.so",
        }
