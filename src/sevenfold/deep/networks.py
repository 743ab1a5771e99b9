"""The networks that are trained from scratch. Model files rely on the names of their parts."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

_FINAL_SIDE = 4
_LARGE_SIDE = 64


class ConvNet(nn.Module):
    """Blocks of 3 x 3 convolutions that halve the image, and one linear layer."""

    def __init__(self, shape: Sequence[int], channels: Sequence[int], n_outputs: int) -> None:
        super().__init__()
        before, *sides = shape
        layers: list[nn.Module] = []
        for width in channels:
            stride = [2 if side > _LARGE_SIDE and not layers else 1 for side in sides]
            layers.append(nn.Conv2d(before, width, 3, (stride[0], stride[1]), 1, bias=False))
            sides = _divided(sides, stride)
            pool = [2 if side > _FINAL_SIDE else 1 for side in sides]
            # Pooling first leaves a quarter of the values to normalise.
            layers.append(nn.MaxPool2d((pool[0], pool[1]), ceil_mode=True))
            layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
            before, sides = width, _divided(sides, pool)
        self.blocks = nn.Sequential(*layers)
        self.by_place = nn.Linear(before * math.prod(sides), n_outputs)
        self.anywhere = nn.Linear(before, n_outputs, bias=False)
        # Keeps the many weights by place from moving the outputs faster than the few others.
        self.place_scale = 1 / math.sqrt(math.prod(sides))

    def forward(self, images: Tensor) -> Tensor:
        maps = self.blocks(images).permute(0, 2, 3, 1).flatten(1, 2)
        return self.by_place(maps.flatten(1)) * self.place_scale + self.anywhere(maps.max(1)[0])


class RecurrentNet(nn.Module):
    """Gated layers, read at the last step and on average over the steps."""

    def __init__(
        self, cell: str, n_features: int, hidden_size: int, n_layers: int, n_outputs: int
    ) -> None:
        super().__init__()
        kind = nn.LSTM if cell == "lstm" else nn.GRU
        self.layers = kind(n_features, hidden_size, n_layers, batch_first=True)
        self.head = nn.Linear(2 * hidden_size, n_outputs)

    def spread_memory(self, longest: int, rng: np.random.Generator) -> None:
        """Start the units with memories from one step to the longest sequence."""
        for name, bias in self.layers.named_parameters():
            if name.startswith("bias_hh"):
                gates = bias.detach().view(-1, self.layers.hidden_size)
                keeping = rng.uniform(0, math.log(longest), self.layers.hidden_size)
                gates[1] = torch.from_numpy(keeping.astype(np.float32))
                if isinstance(self.layers, nn.LSTM):  # a GRU has one gate for both jobs
                    gates[0] = -gates[1]

    def forward(self, steps: Tensor, lengths: Tensor) -> Tensor:
        states = self.layers(steps)[0]
        last = states[torch.arange(len(steps), device=steps.device), lengths - 1]
        real = torch.arange(steps.shape[1], device=steps.device) < lengths[:, None]
        mean = (states * real[..., None]).sum(1) / lengths[:, None]
        return self.head(torch.cat([last, mean], 1))


def _divided(sides: Sequence[int], factors: Sequence[int]) -> list[int]:
    return [math.ceil(side / factor) for side, factor in zip(sides, factors, strict=True)]
