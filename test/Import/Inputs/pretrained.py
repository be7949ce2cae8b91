"""Exports Hugging Face models as cases for nnc-numerical: pretrained.py FOLDER [NAME...].

It downloads the weights and needs bench/requirements.txt, so no test runs it.
"""

import sys
from pathlib import Path

import numpy as np
import timm
import torch
import transformers
from cases import write_case
from huggingface_hub import hf_hub_download

FOLDER = Path(sys.argv[1])
TEXTS = ["A compiler wins between the layers.", "Short one.", "The quick brown fox naps all day."]
torch.manual_seed(0)


class Wrapper(torch.nn.Module):
    def __init__(self, model, call):
        super().__init__()
        self.model, self.call = model, call

    def forward(self, *inputs):
        return self.call(self.model, *inputs)


def export(name, module, inputs, outputs, axes=None):
    """Yields the file of each exporter that can handle the model."""
    axes = axes or {}
    dynamic = tuple(dict.fromkeys(axes.get(key, {}), torch.export.Dim.AUTO) for key in inputs)
    for exporter, options in {
        "torchscript": {"dynamo": False, "dynamic_axes": axes},
        "dynamo": {"dynamo": True, "dynamic_shapes": (dynamic,) if axes else None},
    }.items():
        path = FOLDER / f"{name}-{exporter}" / "export.onnx"
        path.parent.mkdir(parents=True, exist_ok=True)
        names = {"input_names": list(inputs), "output_names": outputs}
        try:
            torch.onnx.export(module.eval(), tuple(inputs.values()), path, **names, **options)
        except RuntimeError as error:
            print(f"{exporter} cannot export {name}: {str(error)[:200]}")
        else:
            yield path


def write_static(name, module, x, outputs):
    for path in export(name, module, {"x": x}, outputs):
        write_case(path.parent, path, [{"x": x.numpy()}])


def resnet():
    model = timm.create_model("resnet18.a1_in1k", pretrained=True)
    write_static("resnet", model, torch.randn(1, 3, 224, 224), ["logits"])


def whisper():
    model = transformers.WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    module = Wrapper(model, lambda model, x: model(x).last_hidden_state)
    write_static("whisper", module, torch.randn(1, 80, 3000) / 2, ["hidden"])


def detr():
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    module = Wrapper(model, lambda model, x: model(x)[:2])
    write_static("detr", module, torch.randn(1, 3, 320, 416), ["logits", "boxes"])


def minilm():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    module = Wrapper(
        transformers.AutoModel.from_pretrained(name),
        lambda model, ids, mask: model(ids, attention_mask=mask).last_hidden_state,
    )

    def encode(texts):
        tokens = tokenizer(texts, padding=True, return_tensors="pt")
        return {"ids": tokens.input_ids, "mask": tokens.attention_mask}

    axes = {key: {0: "batch", 1: "length"} for key in ("ids", "mask")}
    batches = [TEXTS, TEXTS[1:2], [" ".join(TEXTS * 3), TEXTS[0]]]
    runs = [{key: x.numpy() for key, x in encode(texts).items()} for texts in batches]
    for path in export("minilm", module, encode(TEXTS), ["hidden"], axes):
        write_case(path.parent, path, runs)


def decode_step(model, ids, *past):
    cache = transformers.DynamicCache()
    for layer in range(len(past) // 2):
        cache.update(past[2 * layer], past[2 * layer + 1], layer)
    result = model(ids, past_key_values=cache, use_cache=True)
    present = [x for layer in result.past_key_values.layers for x in (layer.keys, layer.values)]
    return result.logits[:, -1].argmax(-1, keepdim=True), result.logits, *present


def gpt2():
    """Each run is fed nnc's own token and cache from the run before: 32 greedy tokens."""
    name = "distilbert/distilgpt2"
    module = Wrapper(transformers.AutoModelForCausalLM.from_pretrained(name), decode_step)
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXTS[0], return_tensors="pt").input_ids
    feedback = {"token": "ids"} | {f"present{n}": f"past{n}" for n in range(12)}
    past = {f"past{n}": torch.randn(1, 12, 3, 64) for n in range(12)}
    axes = {"ids": {1: "length"}} | {key: {2: "past"} for key in past}
    outputs = ["token", "logits", *list(feedback)[1:]]
    first = {"ids": ids.numpy()} | dict.fromkeys(past, np.zeros((1, 12, 0, 64), np.float32))
    for path in export("gpt2", module, {"ids": ids} | past, outputs, axes):
        write_case(path.parent, path, [first] + [{}] * 31, feedback)


def dinov2():
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    module = Wrapper(model, lambda model, x: model(x).last_hidden_state)
    write_static("dinov2", module, torch.randn(1, 3, 224, 168), ["hidden"])


def wav2vec2():
    model = transformers.Wav2Vec2ForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    module = Wrapper(model, lambda model, x: model(x).logits)
    runs = [{"x": torch.randn(1, length).numpy()} for length in (16000, 7777)]
    for path in export("wav2vec2", module, {"x": torch.randn(1, 9000)}, ["y"], {"x": {1: "time"}}):
        write_case(path.parent, path, runs)


def t5():
    name = "google-t5/t5-small"
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    module = Wrapper(
        transformers.T5ForConditionalGeneration.from_pretrained(name),
        lambda model, ids, reply: model(ids, decoder_input_ids=reply, use_cache=False).logits,
    )
    first, second, third = (tokenizer(text, return_tensors="pt").input_ids for text in TEXTS)
    axes = {"ids": {1: "length"}, "reply": {1: "reply_length"}}
    runs = [{"ids": x.numpy(), "reply": y.numpy()} for x, y in [(third, first), (second, third)]]
    for path in export("t5", module, {"ids": first, "reply": second}, ["logits"], axes):
        write_case(path.parent, path, runs)


def published():
    """Files that their publishers exported."""

    def write(name, repository, file, runs):
        write_case(FOLDER / name, Path(hf_hub_download(repository, file)), runs)

    sentences = [torch.randint(1, 130, (1, length)).numpy() for length in (9, 24)]
    runs = [{"input_ids": x, "attention_mask": x**0, "token_type_ids": 0 * x} for x in sentences]
    for file in "model", "model_quantized":
        write(f"xenova-{file}", "Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx", runs)
    # These scales turn the voice's noise off.
    scales = np.float32([0, 1, 0])
    runs = [{"input": x, "input_lengths": np.array([x.size]), "scales": scales} for x in sentences]
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    write("piper", "rhasspy/piper-voices", voice, runs)


for write in (resnet, minilm, gpt2, whisper, detr, dinov2, wav2vec2, t5, published):
    if write.__name__ in sys.argv[2:] or len(sys.argv) == 2:
        write()
