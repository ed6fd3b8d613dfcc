"""Choosing a device, and seeding work without disturbing the caller's generators."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from seqdis.core.errors import InputError


def choose_device(name: str) -> torch.device:
    """Return the device of this name. "auto" is CUDA where there is one, else the CPU."""
    usable = {"cpu": "cpu"}
    if torch.cuda.is_available():
        usable["cuda"] = f"cuda:{torch.cuda.current_device()}"
        usable |= {f"cuda:{i}": f"cuda:{i}" for i in range(torch.cuda.device_count())}
    usable["auto"] = usable.get("cuda", "cpu")
    if name not in usable:
        raise InputError(f"There is no device '{name}' here. Use one of: {', '.join(usable)}.")
    return torch.device(usable[name])


def precise(values: Tensor) -> Tensor:
    """Return values in float64. Apple's GPUs lack that type, so from there they go to the CPU."""
    return (values.cpu() if values.is_mps else values).double()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch on the CPU and on `device`, and put the old states back afterwards."""
    cuda = [device.index] if device.type == "cuda" else []
    with torch.random.fork_rng(devices=cuda):
        torch.default_generator.manual_seed(seed)
        for index in cuda:
            torch.cuda.default_generators[index].manual_seed(seed)
        yield
