"""The benchmark's PyTorch models, with seeded weights."""

import timm
import torch
import torchvision
import transformers

IMAGE_SIDE = 224
TOKENS = 128
VOCABULARY = 30522


class TextEncoder(torch.nn.Module):
    """A 6-layer, 384-wide BERT that returns its last hidden state."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(
            vocab_size=VOCABULARY,
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
        )
        self.bert = transformers.BertModel(config, add_pooling_layer=False)

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> torch.Tensor:
        hidden: torch.Tensor = self.bert(input_ids=input_ids, attention_mask=attention_mask)[0]
        return hidden


def example_inputs(name: str, batch: int = 1, size: int | None = None) -> dict[str, torch.Tensor]:
    """`size` is the image's side, or the number of tokens."""
    if name == "minilm":
        ids = torch.randint(VOCABULARY, (batch, size or TOKENS))
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    side = size or IMAGE_SIDE
    return {"input": torch.randn(batch, 3, side, side)}


def _architecture(name: str) -> torch.nn.Module:
    if name == "minilm":
        return TextEncoder()
    if name in torchvision.models.list_models():
        return torchvision.models.get_model(name)
    return timm.create_model(name)


def _perturb_constant_parameters(model: torch.nn.Module) -> None:
    """Fresh biases are 0 and scales 1 or 1e-6, which would hide a wrong or missing layer."""
    for name, parameter in model.named_parameters():
        if name.endswith("layer_scale"):
            parameter.uniform_(0.1, 0.5)
        elif name.endswith("bias"):
            parameter.normal_(0, 0.1)
        elif parameter.ndim == 1:
            parameter.uniform_(0.7, 1.3)


def _calibrate_batch_norms(model: torch.nn.Module, name: str) -> None:
    """Takes the statistics from one batch, so that activations keep their size with depth."""
    norms = [m for m in model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.train()
    if norms:
        model(*example_inputs(name, batch=2).values())
    model.eval()


def build(name: str) -> torch.nn.Module:
    """`name` is `minilm` or any torchvision or timm classifier."""
    torch.manual_seed(0)
    model = _architecture(name).eval()
    with torch.no_grad():
        _perturb_constant_parameters(model)
        _calibrate_batch_norms(model, name)
    return model
