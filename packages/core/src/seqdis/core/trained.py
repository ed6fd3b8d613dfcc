"""Lazy loading of a run's weights: into its model, or only into its finder."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import frozen

from seqdis.core.building import FINDER, build_finder, build_model, finder_in, without_generator
from seqdis.core.compute.deferred import torch
from seqdis.core.compute.devices import choose_device, seeded
from seqdis.core.compute.tensor_files import arrays_from_bytes, from_bytes
from seqdis.core.config.sections import RunConfig
from seqdis.core.errors import InputError
from seqdis.core.inference.discovered import LabelsSteps
from seqdis.core.inference.model_labeller import ModelLabeller
from seqdis.core.registry.registry import Registry
from seqdis.core.storage.folder import CONFIG, WEIGHTS
from seqdis.core.storage.manifest import Manifest

if TYPE_CHECKING:
    from seqdis.core.model import Model


@frozen(kw_only=True, eq=False, slots=False)
class Trained:
    """`weights` is the content of the file, and `device_name` as the user gave it."""

    path: Path
    config: RunConfig
    manifest: Manifest
    registry: Registry
    weights: bytes
    device_name: str

    @cached_property
    def device(self) -> torch.device:
        return choose_device(self.device_name)

    @cached_property
    def model(self) -> Model:
        try:
            with seeded(0, self.device):
                model = build_model(self.config, self.manifest.data, self.registry)
            model = model if self.manifest.generator else without_generator(model, self.config)
        except InputError as error:
            raise InputError(f"{self.path / CONFIG}: {error}") from error
        try:
            model.load_state_dict(from_bytes(self.weights))
        except RuntimeError as error:
            raise self._mismatch() from error
        return model.to(self.device).eval()

    @cached_property
    def labeller(self) -> LabelsSteps:
        try:
            finder = build_finder(self.config, self.manifest.data, self.registry)
        except InputError as error:
            raise InputError(f"{self.path / CONFIG}: {error}") from error
        if finder is None:
            return labeller_of(self.model, self.device)
        prefix, arrays = FINDER * self.manifest.generator, arrays_from_bytes(self.weights)
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        try:
            finder.load_arrays(own)
        except RuntimeError as error:
            raise self._mismatch() from error
        assert isinstance(finder, LabelsSteps)
        return finder

    def _mismatch(self) -> InputError:
        cause = "Has a plugin or encoder changed?" if self.manifest.plugins else "Was it edited?"
        return InputError(f"{self.path / CONFIG} does not describe the model in {WEIGHTS}. {cause}")


def labeller_of(model: Model, device: torch.device) -> LabelsSteps:
    part = finder_in(model)
    return part if isinstance(part, LabelsSteps) else ModelLabeller(model, device)
