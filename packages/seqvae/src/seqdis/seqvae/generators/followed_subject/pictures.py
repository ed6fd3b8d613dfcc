"""Affine crops and their inverse, and push-pull inpainting."""

import torch
from torch import Tensor
from torch.nn.functional import affine_grid, avg_pool2d, grid_sample, interpolate, max_pool2d


def cut_out(
    frames: Tensor, centre: Tensor, side: Tensor, cells: int, angle: Tensor | None = None
) -> Tensor:
    """Return squares (N, C, cells, cells) of frames (N, C, H, W), with 0 outside them.

    Args:
        centre: (N, 2) x and y, in pixels from the frame's corner.
        side: (N, 2) width and height in pixels. A negative width mirrors.
        angle: (N,) of the squares' x axis in the frames.
    """
    extent = _extent(frames.shape, centre)
    linear = side.diag_embed() if angle is None else _rotation(angle) * side[:, None]
    return _resampled(frames, linear / extent[:, None], 2 * centre / extent - 1, (cells, cells))


def put_back(
    squares: Tensor,
    centre: Tensor,
    side: Tensor,
    shape: tuple[int, ...],
    angle: Tensor | None = None,
) -> Tensor:
    """Undo `cut_out`, for frames of this height and width."""
    extent = _extent(shape, centre)
    back = (1 / side).diag_embed() if angle is None else _rotation(-angle) / side[..., None]
    shift = (back * (extent - 2 * centre)[:, None]).sum(2)
    return _resampled(squares, back * extent, shift, shape, "bicubic")


def _rotation(angle: Tensor) -> Tensor:
    return torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)


def _extent(shape: tuple[int, ...], like: Tensor) -> Tensor:
    """Return the width and height, with no copy from the host, which a CUDA graph cannot hold."""
    return torch.stack([like.new_full((), shape[-1]), like.new_full((), shape[-2])])


def _resampled(
    pictures: Tensor, linear: Tensor, shift: Tensor, shape: tuple[int, ...], mode: str = "bilinear"
) -> Tensor:
    matrix = torch.cat([linear, shift[..., None]], -1)
    grid = affine_grid(matrix, [len(pictures), 1, *shape], align_corners=False)
    return grid_sample(pictures, grid, mode, align_corners=False)


def filled(pictures: Tensor, known: Tensor) -> Tensor:
    """Spread the colours of pictures (N, C, H, W) from where `known` (N, 1, H, W) is 1."""
    if max(pictures.shape[-2:]) == 1:
        return pictures
    total, weight = (avg_pool2d(one, 3, 2, 1) for one in (pictures * known, known))
    coarse = filled(total / weight.clamp(min=1e-6), (4 * weight).clamp(max=1))
    return interpolate(coarse, pictures.shape[-2:], mode="bilinear").lerp(pictures, known)


def patched(picture: Tensor, known: Tensor) -> Tensor:
    """Fill the holes of one picture with the texture to their left or right that fits best."""
    smooth, hole = filled(picture, known), 1 - known
    if not (width := int(hole.sum(-1).max())):
        return picture
    rim = max_pool2d(hole, 7, 1, 3) * known
    shifts = [sign * (width + gap) for sign in (1, -1) for gap in range(0, width + 1, 2)]
    columns = torch.arange(picture.shape[-1], device=picture.device)

    def misfit(shift: int) -> float:
        inside = (columns >= shift) & (columns < len(columns) + shift)
        error = (smooth - smooth.roll(shift, -1)).square()
        return float((rim * error + hole * (1 - inside * known.roll(shift, -1))).sum())

    source = smooth.roll(min(shifts, key=misfit), -1)
    return source + filled(picture - source, known)


def shrunk(frames: Tensor, stride: int) -> Tensor:
    """Return planes, for sums over colours are twice as slow where those come last in memory."""
    return (avg_pool2d(frames, stride, ceil_mode=True) if stride > 1 else frames).contiguous()


def difference(frames: Tensor, others: Tensor) -> Tensor:
    """Return (..., 1, H, W): how far pictures differ, apart from a change of exposure."""
    change = frames - others
    exposure = change[..., ::4, ::4].flatten(-2).median(-1).values
    return (change - exposure[..., None, None]).abs().amax(-3, keepdim=True)
