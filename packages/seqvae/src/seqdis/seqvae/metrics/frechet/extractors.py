"""The feature extractors of Fréchet distances: Inception for FID, I3D for FVD, and timm."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqdis.core import InputError

_KINETICS_CLASSES = 400


class Extractor(NamedTuple):
    """`features` maps clips (N, T, 3, H, W) in [0, 1] to (N, T, D), or to (N, D) if it sees time.

    Attributes:
        frame_score: The name of the distance between frames, if it gives one.
        clip_score: The name of the distance between clips, if it gives one.
    """

    features: Callable[[Tensor], Tensor]
    frame_score: str | None
    clip_score: str | None


def open_extractor(name: str, device: torch.device) -> Extractor:
    """Open `inception:FILE`, `i3d:FILE`, or a timm model such as `timm/resnet18.a1_in1k@64`."""
    kind, _, file = name.partition(":")
    if name.startswith("timm/"):
        return _timm(name, device)
    if kind not in ("inception", "i3d"):
        raise InputError(f"The extractor '{name}' is none of timm/MODEL, inception:FILE, i3d:FILE.")
    try:
        return (_inception if kind == "inception" else _i3d)(Path(file).expanduser(), device)
    except (OSError, RuntimeError, ValueError, TypeError, pickle.UnpicklingError) as error:
        wanted = "pt_inception-2015-12-05.pth" if kind == "inception" else "i3d_torchscript.pt"
        raise InputError(f"{file} is missing, or is not the standard {wanted}.") from error


def _timm(name: str, device: torch.device) -> Extractor:
    try:
        import timm
    except ImportError as error:
        raise InputError(f"{name} needs the timm package. Install it: pip install timm") from error
    model_name, _, side = name.removeprefix("timm/").partition("@")
    if side and not (side.isdecimal() and 32 <= int(side) <= 1024):
        raise InputError(f"In {name}, the side after @ must be from 32 to 1024 pixels.")
    try:
        network: Any = timm.create_model(model_name, pretrained=True, num_classes=0)
    except Exception as error:
        raise InputError(f"{name} could not be loaded: {error}") from error
    network = network.eval().to(device, memory_format=torch.channels_last)
    config = network.pretrained_cfg
    mean, std = (torch.tensor(config[key], device=device)[:, None, None] for key in ("mean", "std"))

    def features(clips: Tensor) -> Tensor:
        frames = _resized(clips, int(side or config["input_size"][-1]))
        return network((frames - mean) / std).unflatten(0, clips.shape[:2])

    return Extractor(features, f"frechet_frames[{name}]", f"frechet_clips[{name}]")


def _inception(file: Path, device: torch.device) -> Extractor:
    network = fid_inception()
    network.load_state_dict(torch.load(file, map_location="cpu", weights_only=True))
    network.fc = nn.Identity()
    network.eval().to(device)

    def features(clips: Tensor) -> Tensor:
        return network(2 * _resized(clips, 299) - 1).unflatten(0, clips.shape[:2])

    return Extractor(features, "fid[inception-2015-12-05]", None)


def fid_inception() -> nn.Module:
    """torchvision's Inception v3, with the pooling of the TensorFlow graph that defines FID."""
    from torchvision.models import inception_v3

    def without_padding(_: nn.Module, given: tuple[Tensor]) -> Tensor:
        return given[0] / functional.avg_pool2d(torch.ones_like(given[0][:1, :1]), 3, 1, 1)

    network = inception_v3(num_classes=1008, aux_logits=False, init_weights=False)
    for block in ("5b", "5c", "5d", "6b", "6c", "6d", "6e", "7b"):
        pool = network.get_submodule(f"Mixed_{block}.branch_pool")
        pool.register_forward_pre_hook(without_padding)
    # The last block pools by the maximum.
    entering: list[Tensor] = []
    network.Mixed_7c.register_forward_pre_hook(lambda _, given: entering.append(given[0]))
    network.Mixed_7c.branch_pool.register_forward_pre_hook(
        lambda *_: functional.max_pool2d(entering.pop(), 3, 1, 1)
    )
    return network


def _i3d(file: Path, device: torch.device) -> Extractor:
    network = torch.jit.load(file, map_location=device).eval()

    def features(clips: Tensor) -> Tensor:
        video = (2 * _resized(clips, 224) - 1).unflatten(0, clips.shape[:2]).transpose(1, 2)
        return network(video.contiguous(), rescale=False, resize=False, return_features=True)

    if features(torch.zeros(1, 16, 3, 8, 8, device=device)).shape != (1, _KINETICS_CLASSES):
        raise ValueError("its features are not the 400 logits of Kinetics")
    return Extractor(features, None, "fvd[i3d]")


def _resized(clips: Tensor, side: int) -> Tensor:
    return functional.interpolate(clips.flatten(0, 1), (side, side), mode="bilinear")
