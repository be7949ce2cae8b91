"""Checks casts between fp32 and a 16-bit float bit for bit: casts.py TYPE FOLDER FLAG..."""

import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np

kind, folder, *flags = sys.argv[1:]
folder = Path(folder)
narrow = np.dtype({"fp16": np.float16, "bf16": ml_dtypes.bfloat16}[kind])
random = np.random.default_rng(0)
np.seterr(invalid="ignore", over="ignore")

# Every 16-bit value, the halfway points between neighbours, and the fp32 values beside those.
exact = np.arange(0x8000, dtype=np.uint16).view(narrow).astype(np.float64)
finite = exact[np.isfinite(exact)]
halfway = ((finite + np.append(finite[1:], 2 * finite[-1] - finite[-2])) / 2).astype(np.float32)
bits = np.concatenate(
    [
        exact.astype(np.float32).view(np.uint32),
        *(halfway.view(np.uint32) + step - 1 for step in range(3)),
        np.array([1, 0x7F7FFFFF, 0x7F800001, 0x7FFFFFFF], np.uint32),
    ]
)
values = random.permutation(np.concatenate([bits, bits | 1 << 31])).view(np.float32)

# Channels come last in the inputs and second in the 16-bit tensors, which --pack then packs.
shapes = [
    [*outer, channels]
    for channels in (13, 15, 16, 127, 128)
    for outer in ([], [3], [2, 5], [1, 3, 7])
]
shapes.append([1, 16, -(-values.size // 256), 16])
arrays = [np.resize(random.permutation(values), shape) for shape in shapes]

element = {"fp16": "f16", "bf16": "bf16"}[kind]
types = [f"!nn.tensor<{shape} f32>" for shape in shapes]
body = ""
for n, (shape, wide) in enumerate(zip(shapes, types, strict=True)):
    axes = list(range(len(shape)))
    order = axes if len(shape) < 3 else [0, axes[-1], *axes[1:-1]]
    half = f"!nn.tensor<{[shape[axis] for axis in order]} {element}>"
    dense, moved = (", ".join(f"i{axis}" for axis in each) for each in (axes, order))
    narrowing = f"""
      nn.stage {shape} {{
        %wide = nn.load %x{n}[{dense}] : {wide} -> f32
        %half = arith.truncf %wide : f32 to {element}
        nn.store %half, %h{n}[{moved}] : {element}, {half}
      }}"""
    # A tensor with two writers is not fused away, so the 16-bit values go through memory.
    body += f"""
      %h{n} = nn.alloc : {half} {narrowing} {narrowing}
      %y{n} = nn.alloc : {wide}
      nn.stage {shape} {{
        %half = nn.load %h{n}[{moved}] : {half} -> {element}
        %wide = arith.extf %half : {element} to f32
        nn.store %wide, %y{n}[{dense}] : f32, {wide}
      }}"""

arguments = [f'%x{n}: {wide} {{nn.name = "x{n}"}}' for n, wide in enumerate(types)]
results = ", ".join(f"%y{n}" for n in range(len(types)))
folder.mkdir(parents=True, exist_ok=True)
model = folder / "casts.mlir"
model.write_text(f"""
    func.func @casts({", ".join(arguments)}) -> ({", ".join(types)}) {{ {body}
      return {results} : {", ".join(types)}
    }}""")

command = ["nnc", "run", model, f"--output-dir={folder}", *flags]
for n, array in enumerate(arrays):
    np.save(folder / f"x{n}", array)
    command.append(f"--input=x{n}={folder}/x{n}.npy")
subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

for n, array in enumerate(arrays):
    expected = array.astype(narrow).astype(np.float32)
    actual = np.load(folder / f"output_{n}.npy")
    is_nan = np.isnan(expected)
    wrong = np.where(is_nan, ~np.isnan(actual), actual.view(np.uint32) != expected.view(np.uint32))
    assert not wrong.any(), (array.shape, array[wrong][:4], actual[wrong][:4], expected[wrong][:4])
