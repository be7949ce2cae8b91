"""Cases that overflow, or lose everything, if fp16 holds a sum or an exponential."""

import sys
from pathlib import Path

import numpy as np
from graph import Graph

folder = Path(sys.argv[1])

g = Graph("average")
twos = g.input(1, 8, 256, 256, make=lambda shape: np.full(shape, 2))
g.write(folder, g.GlobalAveragePool(g.MaxPool(twos, kernel_shape=[3, 3], pads=[1] * 4)))

g = Graph("far-from-zero")
far = [-60000, -1000, -90, -12, 12, 90, 1000, 60000]
x = g.input(1, 8, 4, 4, make=lambda shape: np.resize(np.repeat(far, 16), shape))
x = g.MaxPool(x, kernel_shape=[2, 2])
g.write(folder, [g.Tanh(x), g.Gelu(x), g.Gelu(x, approximate="tanh"), g.Sigmoid(x)])
