"""Where a network runs, and how its weights pass between PyTorch and plain arrays."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from sevenfold.core.errors import InputError
from sevenfold.core.threads import row_blocks, thread_count
from sevenfold.core.types import Array

Network = TypeVar("Network", bound=nn.Module)
# The arguments of a network for the given rows.
Inputs = Callable[[Array], tuple[Array, ...]]


@dataclass(frozen=True)
class Machine:
    """A device, and whether training on it computes in bfloat16."""

    device: torch.device
    bfloat16: bool

    def tensor(self, array: Array) -> Tensor:
        tensor = torch.as_tensor(array, device=self.device)
        return tensor.to(memory_format=torch.channels_last) if array.ndim == 4 else tensor

    def place(self, network: Network) -> Network:
        return network.float().to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def training_precision(self) -> AbstractContextManager[object]:
        # Some devices refuse autocast even when it is switched off.
        return torch.autocast(self.device.type, torch.bfloat16) if self.bfloat16 else nullcontext()

    def create(self, build: Callable[[], Network], rng: np.random.Generator) -> Network:
        """A network whose first weights come from `rng`, not from PyTorch's global generator."""
        with torch.device("meta"):
            network = build()
        network.to_empty(device="cpu")
        with torch.no_grad():
            for module in network.modules():
                _initialise(module, rng)
        return self.place(network)

    def restore(self, build: Callable[[], Network], weights: dict[str, Array]) -> Network:
        """A network that holds `weights`, ready to answer."""
        with torch.device("meta"):
            network = build()
        try:
            network.load_state_dict(tensors_of(weights), assign=True)
        except RuntimeError as error:
            raise InputError("The model's weights do not fit its network") from error
        return self.place(network).eval()

    def outputs(self, network: nn.Module, inputs: Inputs, rows: Array, batch_size: int) -> Array:
        """The network's answers, in float32 whatever the precision of its training."""
        network.eval()
        with torch.no_grad():
            batches = (inputs(rows[block]) for block in row_blocks(len(rows), batch_size))
            return np.concatenate(
                [network(*map(self.tensor, batch)).cpu().numpy().copy() for batch in batches]
            )


@contextmanager
def running(
    device: str | None, n_jobs: int | None, mixed_precision: bool = False
) -> Iterator[Machine]:
    """Choose the device, and hold PyTorch to the thread budget meanwhile."""
    chosen, threads = _device(device), torch.get_num_threads()
    torch.set_num_threads(min(threads, thread_count(n_jobs)))
    try:
        yield Machine(chosen, mixed_precision and _has_bfloat16(chosen))
    finally:
        torch.set_num_threads(threads)


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def tensors_of(weights: dict[str, Array]) -> dict[str, Tensor]:
    """Copies, since arrays from a file may be read-only and training writes in place."""
    return {name: torch.tensor(array) for name, array in weights.items()}


def _device(name: str | None) -> torch.device:
    if name is None:
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        raise InputError(f"PyTorch has no device {name!r} here; None picks the best") from error


def _has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has it: emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _initialise(module: nn.Module, rng: np.random.Generator) -> None:
    if isinstance(module, nn.BatchNorm1d | nn.BatchNorm2d):
        module.reset_parameters()
        return
    for parameter in module.parameters(recurse=False):
        if parameter.ndim == 1:
            parameter.zero_()
        else:
            inputs = module.hidden_size if isinstance(module, nn.RNNBase) else parameter[0].numel()
            bound = 1 / math.sqrt(inputs)
            parameter.copy_(torch.from_numpy(rng.uniform(-bound, bound, parameter.shape)))
