"""Everything that a resumed training needs to continue exactly."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import attrs
from attrs import define, frozen

from seqdis.core.compute import ranks
from seqdis.core.compute.deferred import torch
from seqdis.core.storage.folder import CHECKPOINT, RunFolder


@define(kw_only=True)
class Position:
    """How far training has come.

    Attributes:
        stage: Index of the stage under way, or the number of stages when all are done.
        step: Steps done in that stage.
        total_steps: Steps done in all stages.
        seconds: Time that those steps took.
        log: The lines of `metrics.jsonl`.
        unlogged: The scalars of each step since the last line.
    """

    stage: int = 0
    step: int = 0
    total_steps: int = 0
    seconds: float = 0.0
    log: list[dict[str, Any]] = attrs.Factory(list)
    unlogged: list[list[float]] = attrs.Factory(list)


@frozen(kw_only=True, eq=False)
class Checkpoint:
    """Weights, optimiser state and random generators at a position.

    Attributes:
        finder: In place of all three, the state of a `Finder` whose model was not built.
    """

    position: Position
    model: Mapping[str, torch.Tensor] = attrs.Factory(dict)
    optimizers: Mapping[str, torch.Tensor] = attrs.Factory(dict)
    random: Mapping[str, torch.Tensor] = attrs.Factory(dict)
    finder: Mapping[str, Any] = attrs.Factory(dict)

    def save(self, folder: RunFolder) -> None:
        groups = attrs.asdict(self, recurse=False, filter=lambda one, _: one.name != "position")
        tensors = {
            f"{group}/{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        folder.write_checkpoint(tensors, attrs.asdict(self.position))
        folder.write_log(self.position.log)

    @classmethod
    def read(cls, folder: RunFolder | None) -> Self | None:
        """Return the checkpoint in rank 0's folder, if it has one, on every rank."""
        tensors: dict[str, torch.Tensor] = {}

        def read_position() -> dict[str, Any] | None:
            if not (folder and folder.has(CHECKPOINT)):
                return None
            stored, position = folder.read_checkpoint()
            tensors.update(stored)
            return position

        if (position := ranks.decide(read_position)) is None:
            return None
        groups: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in ranks.share_tensors(tensors).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        return cls(position=Position(**position), **groups)


def random_state(device: torch.device) -> dict[str, torch.Tensor]:
    """Return the states of the generators that training draws from."""
    states = {"cpu": torch.get_rng_state()}
    if device.type != "cpu":
        states[device.type] = torch.get_device_module(device).get_rng_state(device)
    return states


def set_random_state(states: Mapping[str, torch.Tensor], device: torch.device) -> None:
    """Restore what `random_state` returned, as far as the device is of the same kind."""
    torch.set_rng_state(states["cpu"])
    if device.type != "cpu" and device.type in states:
        torch.get_device_module(device).set_rng_state(states[device.type], device)
