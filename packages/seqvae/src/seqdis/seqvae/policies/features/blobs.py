"""A mixture of blobs, each with a colour, a size and a usual place, as in Pfinder (Wren, 1997)."""

import math
from typing import Annotated, NamedTuple, Self

import torch
from attrs import frozen
from torch import Tensor

from seqdis.core.blocks.warps import blurred
from seqdis.seqvae.policies.features.foreground import Pixels

# Frames are shrunk to so many pixels.
SIDE = 64

_BLOBS, _ROUNDS, _SHIFTS = 16, 12, 2
# Blobs are first sought on a grid of cells of so many pixels.
_CELL = 3
# The least deviation of a colour, in units of the contrast, and of a place, in pixels.
_COLOUR_FLOOR, _PLACE_FLOOR = 0.06, 0.8
_FIRST_SIZE = 3.0
_MERGING_ROUNDS = (3, 6, 9)
# Blobs are parts of one object if they are so many deviations apart at most, in most of its frames.
_TOUCHING, _MOSTLY = 1.5, 0.8
_CLUTTER = 0.02


class Found(NamedTuple):
    """The blobs' centres (T, K, 2) and areas (T, K), and each pixel's weight (N, K) in them."""

    centre: Tensor
    area: Tensor
    member: Tensor


@frozen(kw_only=True, eq=False)
class Gaussians:
    """K of them, with means (K, D) and covariances (K, D, D)."""

    mean: Annotated[Tensor, "mean"]
    covariance: Annotated[Tensor, "covariance"]

    @classmethod
    def fit(cls, points: Tensor, weights: Tensor, floor: float) -> Self:
        """Fit each to its points (N, K, D), or to common ones (N, 1, D), with weights (N, K)."""
        weights = (weights / weights.sum(0).clamp(min=1e-9)).T[..., None]
        points = points.transpose(0, 1)
        mean = (weights * points).sum(1)
        centred = points - mean[:, None]
        ridge = floor**2 * torch.eye(points.shape[-1])
        return cls(mean=mean, covariance=(weights * centred).mT @ centred + ridge)

    def log_density(self, points: Tensor) -> Tensor:
        """Map (N, K, D) or (N, 1, D) to (N, K)."""
        root = torch.linalg.cholesky(self.covariance)
        white = (points - self.mean).transpose(0, 1) @ torch.linalg.inv(root).mT
        volume = (root.diagonal(dim1=1, dim2=2) * math.sqrt(2 * math.pi)).log().sum(1)
        return -0.5 * torch.einsum("knd,knd->nk", white, white) - volume


@frozen(kw_only=True, eq=False)
class BlobMixture:
    """Each foreground pixel belongs to one of K blobs, or to clutter. A blob has one place a frame.

    Attributes:
        colours: K + 1, the last for the clutter.
        places: K + 1, of the blobs' pixels over all frames.
        shapes: K, of their pixels round the centre.
        shares: (K + 1,) of the foreground.
    """

    colours: Annotated[Gaussians, "colours"]
    places: Annotated[Gaussians, "places"]
    shapes: Annotated[Gaussians, "shapes"]
    shares: Annotated[Tensor, "shares"]

    @classmethod
    def fit(cls, pixels: Pixels) -> Self:
        """Run expectation-maximisation from clusters of colour."""
        from sklearn.cluster import kmeans_plusplus

        points = torch.cat([pixels.colour, pixels.place / SIDE], 1).numpy()
        seeds = kmeans_plusplus(
            points, _BLOBS, sample_weight=pixels.weight.numpy() ** 2, random_state=0
        )[0]
        near = torch.cdist(torch.from_numpy(points), torch.from_numpy(seeds)).argmin(1)
        member = torch.eye(_BLOBS)[near] * pixels.weight[:, None]
        shapes = Gaussians(
            mean=torch.zeros(_BLOBS, 2),
            covariance=_FIRST_SIZE**2 * torch.eye(2).repeat(_BLOBS, 1, 1),
        )
        for done in range(_ROUNDS):
            weights = torch.cat([member, _CLUTTER * pixels.weight[:, None]], 1)
            weights[:, -1] += (pixels.weight - member.sum(1)).clamp(min=0)
            blobs = cls(
                colours=Gaussians.fit(pixels.colour[:, None], weights, _COLOUR_FLOOR),
                places=Gaussians.fit(pixels.place[:, None], weights, _PLACE_FLOOR),
                shapes=shapes,
                shares=weights.sum(0) / weights.sum() + 1e-9,
            )
            centre, area, member = blobs.find(pixels)
            if done in _MERGING_ROUNDS:
                parts = _parts(centre, area, shapes)
                member = member @ parts
                centre = _centres(pixels, member)[0]
            offsets = pixels.place[:, None] - centre[pixels.frame]
            shapes = Gaussians.fit(offsets, member, _PLACE_FLOOR)
        return blobs

    def find(self, pixels: Pixels) -> Found:
        """Take the densest place of each blob's colour, and refine it by mean shift."""
        frame, place, weight = pixels.frame, pixels.place, pixels.weight[:, None]
        looks = self.colours.log_density(pixels.colour[:, None]) + self.shares.log()
        anywhere = looks + self.places.log_density(place[:, None])
        centre = _modes(pixels, anywhere.softmax(1)[:, :-1] * weight)
        for _ in range(_SHIFTS):
            near = looks[:, :-1] + self.shapes.log_density(place[:, None] - centre[frame])
            member = torch.cat([near, anywhere[:, -1:]], 1).softmax(1)[:, :-1] * weight
            centre, area = _centres(pixels, member)
        return Found(centre, area, member)


def _modes(pixels: Pixels, weights: Tensor) -> Tensor:
    """Return (T, K, 2): the middle of the cell round which the weights (N, K) are greatest."""
    row, column = (pixels.place // _CELL).long().T
    side = SIDE // _CELL + 1
    cells = torch.zeros(pixels.frames * side**2, weights.shape[1])
    cells.index_add_(0, (pixels.frame * side + row) * side + column, weights)
    best = blurred(cells.view(pixels.frames, side, side, -1).movedim(-1, 1)).flatten(2).argmax(2)
    return (torch.stack([best // side, best % side], -1) + 0.5) * _CELL - 0.5


def _centres(pixels: Pixels, member: Tensor) -> tuple[Tensor, Tensor]:
    area = torch.zeros(pixels.frames, member.shape[1]).index_add_(0, pixels.frame, member)
    moments = member[..., None] * pixels.place[:, None]
    moment = torch.zeros(*area.shape, 2).index_add_(0, pixels.frame, moments)
    return moment / area.clamp(min=1e-9)[..., None], area


def _parts(centre: Tensor, area: Tensor, shapes: Gaussians) -> Tensor:
    """Return (K, M): 1 where a blob is a part of an object. Each may join a larger one."""
    apart = centre[:, :, None] - centre[:, None]
    precision = torch.linalg.inv(shapes.covariance[:, None] + shapes.covariance)
    near = torch.einsum("tijd,ijde,tije->tij", apart, precision, apart) < _TOUCHING**2
    together = (near * area[..., None]).sum(0) / area.sum(0).clamp(min=1e-9)[:, None]
    order = area.sum(0).argsort(descending=True, stable=True).tolist()
    owner = torch.arange(len(order))
    for rank, blob in enumerate(order[1:], 1):
        larger = order[int(together[blob, order[:rank]].argmax())]
        if together[blob, larger] > _MOSTLY:
            owner[blob] = owner[larger]
    return (owner[:, None] == owner.unique()).float()
