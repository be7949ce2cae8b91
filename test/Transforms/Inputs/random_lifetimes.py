"""Plans seeded random buffers, and checks that those alive together are apart."""

import itertools
import random
import re
import subprocess

SIZES = ["0", "1", "100", "4096", "70000", "@n", "300 * @n", "@n - 5", "@n * @m"]


def evaluate(expression, n, m):
    names = {"n": n, "m": m, "floordiv": lambda a, b: a // b}
    return eval(expression.replace("@", ""), names)


def check(seed):
    rng = random.Random(seed)
    buffers = []
    for _ in range(60):
        first = rng.randrange(40)
        last = first + int(rng.expovariate(0.3))
        buffers.append((rng.choice(SIZES), first, last))

    types = [f"!nn.tensor<[{size}] i8>" for size, _, _ in buffers]
    lines = ["func.func @model(%x: !nn.tensor<[@n, @m] f32>) {"]
    lines += [f"%{i} = nn.alloc : {type}" for i, type in enumerate(types)]
    for time in range(max(last for _, _, last in buffers) + 1):
        used = [i for i, (_, *ends) in enumerate(buffers) if time in ends]
        operands = ", ".join(f"%{i}" for i in used)
        signature = ", ".join(types[i] for i in used)
        lines.append(f'nn.call "f"({operands}) inputs 0 : ({signature}) -> ()')
    planned = subprocess.check_output(
        ["nn-opt", "--nn-plan-memory"], input="\n".join([*lines, "return }"]), text=True
    )
    offsets = re.findall(r"nn.alloc at (.*) :", planned)
    arena = re.search(r"nn.arena_bytes = #nn.expr<(.*)>", planned)[1]

    for n, m in [(0, 0), (3, 1000), (1000, 1)]:
        placed = []
        for offset, (size, first, last) in zip(offsets, buffers, strict=True):
            begin = evaluate(offset, n, m)
            end = begin + max(evaluate(size, n, m), 0)
            assert begin % 64 == 0 and 0 <= begin <= end <= evaluate(arena, n, m)
            placed.append((begin, end, first, last))
        for a, b in itertools.combinations(placed, 2):
            share_memory = max(a[0], b[0]) < min(a[1], b[1])
            share_time = max(a[2], b[2]) <= min(a[3], b[3])
            assert not (share_memory and share_time), (seed, a, b)


for seed in range(20):
    check(seed)
