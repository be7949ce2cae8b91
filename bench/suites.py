"""Named groups of benchmark models."""

SEVEN = [
    "resnet18",
    "resnet50",
    "squeezenet1_1",
    "mobilenet_v2",
    "mobilenet_v3_large",
    "shufflenet_v2_x1_0",
    "efficientnet_b0",
]
TEN = [*SEVEN, "convnext_tiny", "vit_tiny_patch16_224", "minilm"]
TRAINED = [
    "ppocr-det-v3",
    "ppocr-rec-en",
    "ppocr-cls",
    "basic-pitch",
    "fastestdet",
    "ultraface-rfb-320",
    "yunet-n-dynamic",
    "st-mobilenetv2",
]
TINY = ["silero-vad", "gtcrn", "dtln-1", "mnist-cntk"]
# Trained models in ncnn's format, which only gpu.py runs.
NCNN = [
    "ncnn-fastestdet",
    "ncnn-ultraface-rfb",
    "ncnn-yolo-fastest-1.1",
    "ncnn-waifu2x-cunet",
    "ncnn-srmd-x2",
]

SUITES = {"seven": SEVEN, "ten": TEN, "trained": TRAINED, "tiny": TINY}


def expand(names: list[str]) -> list[str]:
    """Replaces each suite's name by its models."""
    return [model for name in names for model in SUITES.get(name, [name])]
