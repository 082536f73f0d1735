"""The table of workloads: each network with its weights, and the shapes at which it is timed."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn
from torch.nn import functional

from networks import Attention, Cumsum, Denoise, Recurrent, Regression, Upscale, shade, style, vision

Shape = tuple[int, ...]

DTYPES = {"f16": torch.float16, "f32": torch.float32}


@dataclass(frozen=True)
class Workload:
    make: Callable[[], nn.Module]
    gpu_shape: Shape
    cpu_shape: Shape | None = None
    """None for a workload that is not timed on a CPU."""
    trace_shape: Shape | None = None
    """A small shape that gives the same graph, so that exporting is cheap. None if only the real one does."""
    inputs: tuple[str, ...] = ("x",)
    outputs: tuple[str, ...] = ("y",)
    precision: str | None = None
    """The only precision that makes sense for it, if there is one."""

    def shape(self, device: str) -> Shape | None:
        return self.cpu_shape if device == "cpu" else self.gpu_shape

    def build(self) -> nn.Module:
        """The network, with seeded weights that carry the input through to the output, so that a wrong layer shows."""
        torch.manual_seed(0)
        model = self.make()
        norms = [layer for layer in model.modules() if isinstance(layer, nn.BatchNorm2d)]
        for layer in model.modules():
            if not norms and isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
        for norm in norms:
            nn.init.constant_(norm.weight, 0.5)
            nn.init.constant_(norm.bias, 1.0)
            norm.momentum = None
        if norms:
            with torch.no_grad():
                model.train()(torch.randn(4, *self.gpu_shape[1:]))
        return model.eval()


PHOTO = (1, 3, 224, 224)
PATCH = (1, 3, 32, 32)

MAIN = {
    "upscale": Workload(Upscale, (1, 3, 1080, 1920), (1, 3, 270, 480), PATCH),
    "denoise": Workload(Denoise, (1, 9, 1088, 1920), (1, 9, 272, 480), (1, 9, 32, 32)),
    "style": Workload(style, (1, 3, 720, 1280), PHOTO, PATCH),
    "shade": Workload(shade, (1080 * 1920, 32), (270 * 480, 32), (2, 32)),
    "lstm": Workload(Recurrent, (100, 1, 128), (100, 1, 128)),
    "resnet50": Workload(lambda: vision("resnet50"), PHOTO, PHOTO, PATCH),
    "resnet50-b64": Workload(lambda: vision("resnet50"), (64, 3, 224, 224), None, PATCH),
    "mobilenet-v2": Workload(lambda: vision("mobilenet_v2"), PHOTO, PHOTO, PATCH),
    "vit-b16": Workload(lambda: vision("vit_b_16"), PHOTO, PHOTO),
    "regression": Workload(
        Regression, (2**28,), None, (2,), ("x", "y"), ("sum_x", "sum_y", "sum_xy", "sum_xx"), precision="f32"
    ),
    "cumsum": Workload(Cumsum, (2**28,), None, (2,), precision="f32"),
}

# Other widths, depths, activations and sizes, which show whether a gain is a general one.
RELATIVES = {
    "upscale-24-silu": Workload(
        lambda: Upscale(24, 4, 3, lambda _: nn.SiLU()), (1, 3, 719, 1277), (1, 3, 181, 319), PATCH
    ),
    "upscale-64-relu": Workload(
        lambda: Upscale(64, 3, 2, lambda _: nn.ReLU()), (1, 3, 901, 1603), (1, 3, 225, 401), PATCH
    ),
    "denoise-24-leaky": Workload(
        lambda: Denoise(6, 12, functional.leaky_relu), (1, 6, 720, 1296), (1, 6, 176, 336), (1, 6, 32, 32)
    ),
    "shade-48-tanh": Workload(lambda: shade(20, 48, 2, nn.Tanh), (1_000_003, 20), (100_003, 20), (2, 20)),
    "gru-300-b3": Workload(lambda: Recurrent(nn.GRU, 80, 300), (77, 3, 80), (77, 3, 80)),
    "resnet18-b3": Workload(lambda: vision("resnet18"), (3, 3, 199, 301), (3, 3, 199, 301), PATCH),
}


def attention(batch: int, length: int, heads: int, width: int, queries: int = 0) -> Workload:
    return Workload(lambda: Attention(heads, queries), (batch, length, heads * width), inputs=("q", "k", "v"))


ATTENTION = {
    "attention-vit": attention(64, 197, 12, 64),
    "attention-speech": attention(1, 1500, 6, 64),
    "attention-image": attention(2, 4096, 8, 40),
    "attention-prompt": attention(1, 2048, 32, 128),
    "attention-token": attention(1, 2048, 32, 128, queries=1),
}

WORKLOADS = MAIN | RELATIVES | ATTENTION
