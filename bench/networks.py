"""The benchmark networks as PyTorch modules."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[int], nn.Module]
"""Makes the activation for a layer with so many channels."""


def conv(cin: int, cout: int, kernel: int = 3) -> nn.Module:
    return nn.Conv2d(cin, cout, kernel, padding=kernel // 2)


class Upscale(nn.Module):
    """A stack of narrow convolutions that adds detail to an enlarged picture."""

    def __init__(self, width: int = 32, depth: int = 6, scale: int = 2, activation: Activation = nn.PReLU) -> None:
        super().__init__()
        layers = [conv(3, width), activation(width)]
        for _ in range(depth):
            layers += [conv(width, width), activation(width)]
        self.body = nn.Sequential(*layers, conv(width, 3 * scale * scale), nn.PixelShuffle(scale))
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        return self.body(x) + functional.interpolate(x, scale_factor=self.scale, mode="nearest")


class Denoise(nn.Module):
    """A U-Net of four levels. Height and width must be multiples of 16."""

    def __init__(self, cin: int = 9, unit: int = 16, activation: Callable[[Tensor], Tensor] = functional.relu) -> None:
        super().__init__()
        self.stem = conv(cin, 2 * unit)
        self.down = nn.ModuleList(conv(a * unit, b * unit) for a, b in [(2, 2), (2, 3), (3, 4), (4, 5)])
        self.mid = nn.ModuleList([conv(5 * unit, 6 * unit), conv(6 * unit, 6 * unit)])
        sizes = [(10 * unit, 7, 7), (10 * unit, 6, 6), (8 * unit, 4, 4), (4 * unit + cin, 4, 2)]
        self.up = nn.ModuleList(nn.ModuleList([conv(a, b * unit), conv(b * unit, c * unit)]) for a, b, c in sizes)
        self.head = conv(2 * unit, 3)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        skips, y = [x], self.activation(self.stem(x))
        for layer in self.down:
            y = functional.max_pool2d(self.activation(layer(y)), 2)
            skips.append(y)
        skips.pop()
        for layer in self.mid:
            y = self.activation(layer(y))
        for first, second in self.up:
            y = torch.cat([functional.interpolate(y, scale_factor=2, mode="nearest"), skips.pop()], 1)
            y = self.activation(second(self.activation(first(y))))
        return self.head(y)


def reflected(cin: int, cout: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.ReflectionPad2d(kernel // 2), nn.Conv2d(cin, cout, kernel, stride))


def normed(cin: int, cout: int, kernel: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(reflected(cin, cout, kernel, stride), nn.InstanceNorm2d(cout, affine=True))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


def style() -> nn.Module:
    """A style-transfer network, with reflected borders and instance norms."""
    layers = []
    for spec in [(3, 32, 9, 1), (32, 64, 3, 2), (64, 128, 3, 2)]:
        layers += [normed(*spec), nn.ReLU()]
    layers += [Residual(normed(128, 128, 3), nn.ReLU(), normed(128, 128, 3)) for _ in range(5)]
    for cin, cout in [(128, 64), (64, 32)]:
        layers += [nn.Upsample(scale_factor=2), normed(cin, cout, 3), nn.ReLU()]
    return nn.Sequential(*layers, reflected(32, 3, 9))


def shade(cin: int = 32, width: int = 64, depth: int = 3, activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Module:
    """A small perceptron that runs once for each pixel."""
    layers = [nn.Linear(cin, width), activation()]
    for _ in range(depth):
        layers += [nn.Linear(width, width), activation()]
    return nn.Sequential(*layers, nn.Linear(width, 4))


class Recurrent(nn.Module):
    def __init__(self, cell: type[nn.LSTM | nn.GRU] = nn.LSTM, cin: int = 128, units: int = 256) -> None:
        super().__init__()
        self.rnn, self.head = cell(cin, units, 2), nn.Linear(units, 64)

    def forward(self, x: Tensor) -> Tensor:
        return self.head(self.rnn(x)[0])


class Attention(nn.Module):
    """Attention alone, on inputs of batch x length x channels. With `queries`, only so many of the last ones ask."""

    def __init__(self, heads: int, queries: int = 0) -> None:
        super().__init__()
        self.heads, self.queries = heads, queries

    def forward(self, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        operands = (x.unflatten(2, (self.heads, -1)).transpose(1, 2) for x in (q[:, -self.queries :], k, v))
        return functional.scaled_dot_product_attention(*operands).transpose(1, 2).flatten(2)


def vision(name: str) -> nn.Module:
    import torchvision  # It takes seconds to load, and most networks do without it.

    return torchvision.models.get_model(name, weights=None)


class Regression(nn.Module):
    """The four sums that fit a straight line."""

    def forward(self, x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
        return x.sum(), y.sum(), (x * y).sum(), (x * x).sum()


class Cumsum(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.cumsum(0)
