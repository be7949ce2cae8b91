#!/usr/bin/env python3
"""Exports the benchmark's models to ONNX, exactly as PyTorch writes them."""

import argparse
from pathlib import Path

import architectures
import suites
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["ten"], help="suites or model names")
    parser.add_argument("-o", "--output-dir", type=Path, default=Path("build/models"))
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--size", type=int, help="image side or number of tokens")
    parser.add_argument("--exporter", choices=["dynamo", "torchscript"], default="dynamo")
    args = parser.parse_args()

    args.output_dir.mkdir(parents=True, exist_ok=True)
    for name in suites.expand(args.models):
        model = architectures.build(name)
        inputs = architectures.example_inputs(name, args.batch, args.size)
        path = args.output_dir / f"{name}.onnx"
        torch.onnx.export(
            model,
            tuple(inputs.values()),
            path,
            input_names=list(inputs),
            output_names=["output"],
            dynamo=args.exporter == "dynamo",
            external_data=False,
            verbose=False,
        )
        print(f"{path}: {path.stat().st_size / 1e6:.1f} MB", flush=True)


if __name__ == "__main__":
    main()
