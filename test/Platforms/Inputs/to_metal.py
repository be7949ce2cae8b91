"""Translates every Vulkan kernel of some models to Metal: to_metal.py SPIRV_AS MODEL..."""

import itertools
import re
import subprocess
import sys

assembler, *models = sys.argv[1:]
total = 0
for model, precision in itertools.product(models, ["fp32", "fp16"]):
    # MoltenVK has no cooperative matrices.
    options = ["--target=vulkan", "--gpu=portable", f"--precision={precision}", "--emit=spirv"]
    listing = subprocess.check_output(["nnc", "compile", model, *options])
    kernels = re.split(rb"(?m)^; kernel \d+$", listing)[1:]
    assert kernels, model
    for kernel in kernels:
        command = [assembler, "--target-env", "vulkan1.1", "-", "-o", "kernel.spv"]
        subprocess.run(command, input=kernel, check=True)
        command = ["spirv-cross", "--msl", "--msl-version", "20100", "kernel.spv"]
        source = subprocess.check_output(command)
        # It passes these through, though Metal has no such types.
        assert b"kernel void" in source and not re.search(rb"\bdouble\d?\b", source), model
    total += len(kernels)
print(f"{total} kernels of {len(models)} models translate")
