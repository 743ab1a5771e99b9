"""The one training loop, and its use for networks that learn from answers."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from sevenfold.core.errors import InputError
from sevenfold.core.types import Array
from sevenfold.deep.base import Schedule, Split
from sevenfold.deep.runtime import Inputs, Machine

_WARM_UP = 0.1
_MOST_CHECKS = 50
_LONGEST_GRADIENT = 1.0
_WEIGHT_DECAY = 0.05
_FUSING_DEVICES = "cpu", "cuda"


class Objective(NamedTuple):
    """Weights, and the loss on a batch of rows that they are moved to lower."""

    parameters: Iterable[nn.Parameter]
    loss: Callable[[Array], Tensor]
    rate: float
    decay: float = _WEIGHT_DECAY
    betas: tuple[float, float] = (0.9, 0.99)


class Outcome(NamedTuple):
    """The last objective's mean loss in each epoch, and the judge's verdicts by epoch."""

    losses: list[float]
    verdicts: dict[int, float]
    best_epoch: int


def train(
    network: nn.Module,
    objectives: Sequence[Objective],
    rows: Array,
    judge: Callable[[], float] | None,
    schedule: Schedule,
    machine: Machine,
    rng: np.random.Generator,
) -> Outcome:
    """Lower each objective in turn on every batch, and leave `network` at its best epoch.

    The rate makes one cycle: it rises, then falls in a straight line to zero at the last update.
    When `judge` runs out of patience the end is brought forward rather than cut off, because
    much of a network's accuracy comes while the rate falls.
    """
    optimisers = [_optimiser(objective) for objective in objectives]
    n_batches = len(rows) // schedule.batch_size
    last_epoch, between_checks = schedule.epochs, math.ceil(schedule.epochs / _MOST_CHECKS)
    warm_up = math.ceil(_WARM_UP * last_epoch * n_batches)
    losses: list[float] = []
    verdicts = {0: judge()} if judge else {}
    best_epoch, best_state = 0, _state(network) if judge else {}
    epoch, step, share = 0, 0, 0.0
    while epoch < last_epoch:
        epoch += 1
        network.train()
        total = torch.zeros((), device=machine.device)
        for batch in np.array_split(rng.permutation(rows), n_batches):
            step += 1
            steps_left = last_epoch * n_batches - step + 1
            share = step / warm_up if step <= warm_up else share * steps_left / (steps_left + 1)
            for objective, optimiser in zip(objectives, optimisers, strict=True):
                loss = _update(objective, optimiser, batch, share, machine)
            total += loss
        losses.append(total.item() / n_batches)
        if not math.isfinite(losses[-1]):
            raise InputError("Training diverged; lower learning_rate")
        if judge and (epoch % between_checks == 0 or epoch == last_epoch):
            verdicts[epoch] = judge()
            if verdicts[epoch] <= verdicts[best_epoch]:
                best_epoch, best_state = epoch, _state(network)
            elif epoch - best_epoch >= schedule.patience and step >= warm_up:
                last_epoch = min(last_epoch, epoch + math.ceil(epoch / 4))
    if judge:
        network.load_state_dict(best_state)
    return Outcome(losses, verdicts, best_epoch if judge else epoch)


def learn(
    network: nn.Module,
    inputs: Inputs,
    targets: Array,
    split: Split,
    rate: float,
    schedule: Schedule,
    machine: Machine,
    rng: np.random.Generator,
) -> Outcome:
    """Train on class codes of shape (n,), or on standardised numbers of shape (n, outputs)."""
    classify = targets.ndim == 1
    criterion = cross_entropy if classify else mse_loss

    def loss(rows: Array) -> Tensor:
        outputs = network(*map(machine.tensor, inputs(rows)))
        return criterion(outputs.float(), machine.tensor(targets[rows]))

    def judge() -> float:
        misses = machine.outputs(network, inputs, split.held_out, schedule.batch_size)
        truth = targets[split.held_out]
        if classify:  # the Brier score, as the log loss starts to rise while accuracy still grows
            misses = softmax(misses, axis=1)
            misses[np.arange(len(truth)), truth] -= 1
        else:
            misses -= truth
        return float(np.square(misses).sum(axis=1).mean())

    objectives = [Objective(network.parameters(), loss, rate)]
    judged = judge if len(split.held_out) else None
    return train(network, objectives, split.training, judged, schedule, machine, rng)


def _optimiser(objective: Objective) -> torch.optim.Optimizer:
    parameters = list(objective.parameters)
    groups = [
        {"params": [each for each in parameters if each.ndim > 1], "weight_decay": objective.decay},
        {"params": [each for each in parameters if each.ndim <= 1], "weight_decay": 0.0},
    ]
    fused = parameters[0].device.type in _FUSING_DEVICES
    return torch.optim.AdamW(groups, objective.rate, objective.betas, fused=fused)


def _update(
    objective: Objective,
    optimiser: torch.optim.Optimizer,
    batch: Array,
    share_of_rate: float,
    machine: Machine,
) -> Tensor:
    parameters = []
    for group in optimiser.param_groups:
        group["lr"] = share_of_rate * objective.rate
        parameters += group["params"]
    with torch.enable_grad(), machine.training_precision():
        loss = objective.loss(batch)
    loss.backward(inputs=parameters)
    nn.utils.clip_grad_norm_(parameters, _LONGEST_GRADIENT)
    optimiser.step()
    optimiser.zero_grad()
    return loss.detach()


def _state(network: nn.Module) -> dict[str, Tensor]:
    return {name: tensor.clone() for name, tensor in network.state_dict().items()}
