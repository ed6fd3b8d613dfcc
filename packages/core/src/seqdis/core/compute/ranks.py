"""Distributed training under `torchrun`: the process group, and broadcasts from rank 0."""

from __future__ import annotations

import json
import os
import platform
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import seeded
from seqdis.core.compute.launcher import has_peers
from seqdis.core.compute.tensor_files import from_bytes, to_bytes
from seqdis.core.errors import InputError, TrainingError

_alone = ContextVar("alone", default=False)


def count() -> int:
    """Return how many ranks work together at this point."""
    if _alone.get() or "torch" not in sys.modules or not torch.distributed.is_available():
        return 1
    return torch.distributed.get_world_size() if torch.distributed.is_initialized() else 1


def rank() -> int:
    return torch.distributed.get_rank() if count() > 1 else 0


@contextmanager
def joined(patience: timedelta | None = None) -> Iterator[None]:
    """Form the process group, if `torchrun` asks for one and the caller has not made it.

    Args:
        patience: How long a rank waits for a silent one. By default torch's half an hour.
    """
    if not has_peers() or torch.distributed.is_initialized() or _alone.get():
        yield
        return
    backend = "gloo"
    if torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        backend = "cpu:gloo,cuda:nccl" if torch.distributed.is_nccl_available() else backend
    torch.distributed.init_process_group(backend, timeout=patience)
    try:
        yield
    finally:
        torch.distributed.destroy_process_group()


def check_own_cards(device: torch.device) -> None:
    """Refuse ranks that share a GPU, which NCCL would reject only at the first step."""
    if device.type == "mps":
        raise InputError("Several ranks cannot train on mps. Use one process, or --device cpu.")
    card = str(torch.cuda.get_device_properties(device).uuid) if device.type == "cuda" else None
    every = [share([platform.node(), card], source) for source in range(count())]
    for place in every:
        if place[1] and len(own := [n for n, other in enumerate(every) if other == place]) > 1:
            raise InputError(
                f"The ranks {', '.join(map(str, own))} would share one GPU of {place[0]}, but each "
                "needs its own. Lower --nproc-per-node to the number of GPUs and name none with "
                "--device, or use --device cpu."
            )


@contextmanager
def alone() -> Iterator[None]:
    """Work as if there were no other rank."""
    token = _alone.set(True)
    try:
        yield
    finally:
        _alone.reset(token)


@contextmanager
def own_noise(device: torch.device) -> Iterator[None]:
    """Seed each rank differently, from a seed that rank 0's generator draws."""
    seed = torch.randint(2**31, (1,))
    torch.distributed.broadcast(seed, 0)
    with seeded(int(seed) + rank(), device):
        yield


def lead(model: torch.nn.Module, work: Callable[[], object]) -> None:
    """Let rank 0 alone change the model, and give the others the result."""

    def without_result() -> None:
        work()

    decide(without_result)
    if count() > 1:
        model.load_state_dict(share_tensors(model.state_dict()))


def decide(work: Callable[[], Any]) -> Any:
    """Let rank 0 alone work. Every rank returns its JSON result, or raises its refusal."""
    if count() == 1:
        return work()
    outcome = None
    if rank() == 0:
        try:
            with alone():
                outcome = {"result": work()}
        except (InputError, TrainingError) as error:
            share({"error": str(error), "refused": isinstance(error, InputError)})
            raise
    outcome = share(outcome)
    if "error" in outcome:
        raise (InputError if outcome["refused"] else TrainingError)(outcome["error"])
    return outcome["result"]


def share_tensors(tensors: Mapping[str, torch.Tensor]) -> Mapping[str, torch.Tensor]:
    """Return rank 0's tensors on every rank."""
    if count() == 1:
        return tensors
    return from_bytes(_broadcast(to_bytes(tensors) if rank() == 0 else b"", 0))


def share(value: Any, source: int = 0) -> Any:
    """Return one rank's JSON value on every rank."""
    if count() == 1:
        return value
    return json.loads(_broadcast(json.dumps(value).encode(), source))


def _broadcast(content: bytes, source: int) -> bytes:
    size = torch.tensor([len(content)])
    torch.distributed.broadcast(size, source)
    buffer = bytearray(content if rank() == source else int(size))
    torch.distributed.broadcast(torch.frombuffer(buffer, dtype=torch.uint8), source)
    return bytes(buffer)
