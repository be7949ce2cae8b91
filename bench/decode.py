#!/usr/bin/env python3
"""Times greedy decoding with a key-value cache, token by token, on trained distilgpt2.

Every engine is called from Python on the same file, with the cache as inputs and outputs of dynamic
length. The prompt is not timed. An engine must give ONNX Runtime's tokens.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import engines
import numpy as np
from cases import Array, Case
from compare import PAUSE_SECONDS, ROOT, print_cells, print_titles
from worker import Worker

# "A compiler wins between the layers."
PROMPT = [32, 17050, 7864, 1022, 262, 11685, 13]
TOKENS = 32
LAYERS, HEADS, HEAD_SIZE = 6, 12, 64
PAST = [f"past{n}" for n in range(2 * LAYERS)]


def export(path: Path) -> None:
    import torch
    import transformers

    class Step(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.gpt = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")

        def forward(self, ids: torch.Tensor, *past: torch.Tensor) -> list[torch.Tensor]:
            cache = transformers.DynamicCache()
            for layer in range(LAYERS):
                cache.update(past[2 * layer], past[2 * layer + 1], layer)
            logits = self.gpt(ids, past_key_values=cache, use_cache=True).logits
            return [logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))]

    torch.onnx.export(
        Step().eval(),
        (torch.tensor([PROMPT]), *(torch.zeros(1, HEADS, 3, HEAD_SIZE) for _ in PAST)),
        path,
        input_names=["ids", *PAST],
        dynamic_shapes=({1: "length"}, tuple({2: "past"} for _ in PAST)),
        verbose=False,
    )


class Decoder(engines.Engine):
    """Goes before an engine among a class's bases. A run is all the steps after the prompt."""

    feed: dict[str, Array]

    def prepare(self) -> None:
        super().prepare()  # type: ignore[safe-super]
        self.after_prompt = self.step(self.case.inputs)

    def step(self, feed: dict[str, Array]) -> dict[str, Array]:
        self.feed = self.case.inputs = feed
        logits, *cache = super().run()  # type: ignore[safe-super]
        return {"ids": logits[:, -1:].argmax(-1)} | dict(zip(PAST, cache, strict=True))

    def run(self) -> list[Array]:
        feed, tokens = self.after_prompt, []
        for _ in range(TOKENS):
            feed = self.step(feed)
            tokens.append(feed["ids"])
        return tokens


class Nnc(Decoder, engines.NncPython):
    pass


class OnnxRuntime(Decoder, engines.OnnxRuntime):
    pass


class OpenVino(Decoder, engines.OpenVino):
    def step(self, feed: dict[str, Array]) -> dict[str, Array]:
        # Its outputs are views of memory that the next step overwrites.
        return {name: array.copy() for name, array in super().step(feed).items()}


def measure(case: Case, threads: int, args: argparse.Namespace) -> list[float]:
    """The median milliseconds per token of nnc, ONNX Runtime and OpenVINO."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        settings = engines.Settings(args.nnc, "cpu", "fp32", threads, True, [], scratch)
        workers = []
        for kind in (Nnc, OnnxRuntime, OpenVino):
            workers.append(stack.enter_context(Worker()))
            workers[-1].create(kind, case, settings)
        tokens = [np.ravel(worker.call("run")).tolist() for worker in workers]
        if tokens != [tokens[1]] * len(tokens):
            raise SystemExit(f"the engines' tokens differ: {tokens}")
        rounds: list[list[float]] = [[] for _ in workers]
        for _ in range(args.rounds):
            for worker, times in zip(workers, rounds, strict=True):
                time.sleep(PAUSE_SECONDS)
                times.append(worker.call("median_ms", 0) / TOKENS)
    return [statistics.median(times) for times in rounds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--nnc", type=Path, default=ROOT / "build/bin/nnc")
    parser.add_argument("--model-dir", type=Path, default=ROOT / "build/models")
    parser.add_argument("--export", action="store_true", help="only export the model")
    args = parser.parse_args()

    model = args.model_dir / "distilgpt2.onnx"
    if args.export:
        args.model_dir.mkdir(parents=True, exist_ok=True)
        return export(model)
    if not model.exists():
        subprocess.run([sys.executable, *sys.argv, "--export"], check=True)
    empty = np.zeros((1, HEADS, 0, HEAD_SIZE), np.float32)
    case = Case(model.stem, model, {"ids": np.array([PROMPT])} | dict.fromkeys(PAST, empty))
    print_titles("Threads", "nnc, ms per token", "ONNX Runtime", "OpenVINO", "Speed-up")
    for threads in args.threads:
        ours, *peers = measure(case, threads, args)
        cells = [f"{value:.2f}" for value in (ours, *peers, min(peers) / ours)]
        print_cells(str(threads), *cells)


if __name__ == "__main__":
    main()
