"""Choosing a device, and seeding work without disturbing the caller's generators."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from seqdis.core.compute.deferred import torch
from seqdis.core.errors import InputError


def choose_device(name: str) -> torch.device:
    """Return the device of this name. "auto" is CUDA where there is one, else the CPU.

    Apple's `mps` is untested, so it has to be asked for.
    """
    usable = {"cpu": "cpu"}
    if torch.cuda.is_available():
        usable["cuda"] = f"cuda:{torch.cuda.current_device()}"
        usable |= {f"cuda:{i}": f"cuda:{i}" for i in range(torch.cuda.device_count())}
    if torch.backends.mps.is_available():
        usable |= dict.fromkeys(("mps", "mps:0"), "mps:0")
    usable["auto"] = usable.get("cuda", "cpu")
    if name not in usable:
        raise InputError(f"There is no device '{name}' here. Use one of: {', '.join(usable)}.")
    return torch.device(usable[name])


def check_device(name: str) -> None:
    """Refuse a device that is not here. One that every machine has needs no torch to tell."""
    if name not in ("auto", "cpu"):
        choose_device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device has instructions for bfloat16. Elsewhere it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def precise(values: torch.Tensor) -> torch.Tensor:
    """Return values in float64. Apple's GPUs lack that type, so from there they go to the CPU."""
    return (values.cpu() if values.is_mps else values).double()


def widest(values: torch.Tensor) -> torch.Tensor:
    """Return values in the most precise type that their own device has."""
    return values.float() if values.is_mps else values.double()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch on the CPU and on `device`, and put the old states back afterwards."""
    cards, kind = ([], "cuda") if device.type == "cpu" else ([device.index], device.type)
    with torch.random.fork_rng(cards, device_type=kind):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index].manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield


class RandomState:
    """The state of torch's generators, on the CPU and on `device`, at the time it is made."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._cpu = device, torch.get_rng_state()
        if device.type != "cpu":
            self._card = torch.get_device_module(device).get_rng_state(device)

    def restore(self) -> None:
        torch.set_rng_state(self._cpu)
        if self._device.type != "cpu":
            torch.get_device_module(self._device).set_rng_state(self._card, self._device)
