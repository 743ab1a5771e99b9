"""The generator and the discriminator of a GAN, and the game between them."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from sevenfold.core.types import Array
from sevenfold.deep.base import Schedule
from sevenfold.deep.runtime import Machine
from sevenfold.deep.training import Objective, Outcome, train

_SLOPE = 0.2
_COARSEST_SIDE = 8
_MOST_WIDENINGS = 3
_TABLE_WIDENING = 4
_LEAST_PENALTY = 0.05
_PENALTY_PER_VALUE = 1 / 800
_JUDGED_VALUES = 2**20
_MOST_JUDGED_ROWS = 2000
_DIRECTIONS = 128


class ImageGenerator(nn.Module):
    """From noise to a coarse grid, which transposed convolutions double up to the image."""

    def __init__(self, shape: Sequence[int], latent_size: int, width: int) -> None:
        super().__init__()
        colours, self.height, self.breadth = shape
        widths, self.grid = _pyramid(shape, width)
        self.spread = nn.Linear(latent_size, widths[-1] * math.prod(self.grid))
        layers: list[nn.Module] = []
        for before, after in zip(widths[::-1], [*widths[-2::-1], colours], strict=True):
            layers += [
                nn.BatchNorm2d(before),
                nn.ReLU(),
                nn.ConvTranspose2d(before, after, 4, 2, 1),
            ]
        self.layers = nn.Sequential(*layers)

    def forward(self, noise: Tensor) -> Tensor:
        coarse = self.spread(noise).view(len(noise), *self.grid, -1).permute(0, 3, 1, 2)
        images = self.layers(coarse)[..., : self.height, : self.breadth]
        return images.float().tanh()


class Discriminator(nn.Module):
    """Scores each example and the variety of its batch, which gives a collapsed generator away."""

    def __init__(self, shape: Sequence[int], width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        if len(shape) == 1:
            n_features = _TABLE_WIDENING * width
            layers += _dense(shape[0], n_features)
        else:
            widths, grid = _pyramid(shape, width)
            for before, after in zip([shape[0], *widths], widths, strict=False):
                layers += [nn.Conv2d(before, after, 3, 2, 1), nn.LeakyReLU(_SLOPE)]
            n_features = widths[-1] * math.prod(grid)
        self.layers = nn.Sequential(*layers)
        self.verdict = nn.Sequential(*_dense(n_features + 1, 2 * width, 1), nn.Linear(2 * width, 1))

    def forward(self, examples: Tensor) -> Tensor:
        features = self.layers(examples).movedim(1, -1).flatten(1)  # as they lie in memory
        variety = (features - features.mean(0)).abs().mean().expand(len(features), 1)
        return self.verdict(torch.cat([features, variety], 1)).float()


def new_generator(shape: Sequence[int], latent_size: int, width: int) -> nn.Module:
    """The generator of images, or of rows if `shape` is just a number of columns."""
    if len(shape) > 1:
        return ImageGenerator(shape, latent_size, width)
    hidden = _TABLE_WIDENING * width
    return nn.Sequential(*_dense(latent_size, hidden), nn.Linear(hidden, shape[0]))


def play(
    generator: nn.Module,
    discriminator: nn.Module,
    real: Callable[[Array], Array],
    noise: Callable[[int], Array],
    n_rows: int,
    rate: float,
    schedule: Schedule,
    machine: Machine,
    rng: np.random.Generator,
) -> Outcome:
    """Train both networks on the non-saturating logistic loss.

    A penalty on the discriminator's slope at real examples (R1) keeps the players from circling.
    """
    size = real(np.arange(1)).size

    def forge(n_examples: int) -> Tensor:
        return generator(machine.tensor(noise(n_examples)))

    def discriminator_loss(rows: Array) -> Tensor:
        with torch.no_grad():
            forged = forge(len(rows))
        genuine = machine.tensor(real(rows)).requires_grad_()
        scores = discriminator(genuine)
        (slopes,) = torch.autograd.grad(scores.sum(), genuine, create_graph=True)
        steepness = slopes.square().sum() / len(rows)
        loss = softplus(-scores).mean() + softplus(discriminator(forged)).mean()
        return loss + max(_LEAST_PENALTY, _PENALTY_PER_VALUE * size) * steepness

    def generator_loss(rows: Array) -> Tensor:
        return softplus(-discriminator(forge(len(rows)))).mean()

    n_judged = min(_MOST_JUDGED_ROWS, max(schedule.batch_size, _JUDGED_VALUES // size))
    directions = rng.standard_normal((size, _DIRECTIONS), np.float32) / math.sqrt(size)
    fixed_noise = noise(n_judged)

    def profile(examples: Array) -> Array:
        return np.sort(examples.reshape(n_judged, size) @ directions, axis=0)

    wanted = profile(real(np.resize(rng.permutation(n_rows), n_judged)))
    # Among epochs that are about as close as real examples come, the last and sharpest wins.
    floor = 2 * np.abs(profile(real(rng.integers(n_rows, size=n_judged))) - wanted).mean()

    def sliced_wasserstein() -> float:
        rows, inputs = np.arange(n_judged), lambda rows: (fixed_noise[rows],)
        forged = machine.outputs(generator, inputs, rows, schedule.batch_size)
        return float(max(floor, np.abs(profile(forged) - wanted).mean()))

    objectives = [
        Objective(player.parameters(), loss, rate, decay=0, betas=(0.5, 0.99))
        for player, loss in [(discriminator, discriminator_loss), (generator, generator_loss)]
    ]
    rows = np.arange(n_rows)
    return train(generator, objectives, rows, sliced_wasserstein, schedule, machine, rng)


def _dense(n_inputs: int, width: int, depth: int = 3) -> list[nn.Module]:
    sizes = [n_inputs] + [width] * (depth - 1)
    return [layer for size in sizes for layer in (nn.Linear(size, width), nn.LeakyReLU(_SLOPE))]


def _pyramid(shape: Sequence[int], width: int) -> tuple[list[int], list[int]]:
    """The channels after each halving of the image, and the sides after the last."""
    halvings = max(2, math.ceil(math.log2(max(shape[1:]) / _COARSEST_SIDE)))
    widths = [width * 2 ** min(level, _MOST_WIDENINGS) for level in range(halvings)]
    return widths, [math.ceil(side / 2**halvings) for side in shape[1:]]
