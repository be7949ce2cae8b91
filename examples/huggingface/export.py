#!/usr/bin/env python3
"""Exports an image classifier and a sentence encoder from Hugging Face, into the current folder.

It needs: pip install torch transformers onnxscript
"""

from pathlib import Path

import torch
import transformers

CLASSIFIER = "microsoft/resnet-50"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def export_classifier() -> None:
    model = transformers.AutoModelForImageClassification.from_pretrained(CLASSIFIER).eval()
    torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), "classifier.onnx")
    labels = model.config.id2label
    Path("labels.txt").write_text("".join(f"{labels[i]}\n" for i in range(len(labels))))


class Encoder(torch.nn.Module):
    """Gives each sentence the mean of its tokens' vectors, at unit length."""

    def __init__(self) -> None:
        super().__init__()
        self.bert = transformers.AutoModel.from_pretrained(ENCODER)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        tokens = self.bert(ids, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((tokens * mask[..., None]).sum(1))


def export_encoder() -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
    example = tokenizer(["A short one.", "And a longer one."], padding=True, return_tensors="pt")
    axes = {0: "batch", 1: "length"}
    inputs = (example.input_ids, example.attention_mask)
    torch.onnx.export(Encoder().eval(), inputs, "encoder.onnx", dynamic_shapes=(axes, axes))
    words = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    Path("vocabulary.txt").write_text("".join(f"{word}\n" for word in words), "utf-8")


if __name__ == "__main__":
    export_classifier()
    export_encoder()
