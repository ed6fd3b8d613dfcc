"""Autoregressive sampling of frames, upsampled to the size of the input."""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample

from seqdis.core.blocks.warps import blurred
from seqdis.seqvae.generators.video.flow import pixel_grid, resized, warp
from seqdis.seqvae.generators.video.pool import history
from seqdis.seqvae.generators.video.predictor import Prediction, Predictor
from seqdis.seqvae.generators.video.sprites import LAGS

# The picture moves as a whole if most of its pixels are warped by more than this many.
_MIN_FLOW = 0.1
# Once the picture has moved by these shares of its side, what enters begins to be, and wholly is,
# the mirrored scene. Until then the repeated edge is the better guess of its colour.
_NEAR, _FAR = 0.4, 1.0
# A picture that is magnified so many times has no detail left. It then dissolves into the context,
# in so many frames.
_MAX_ZOOM, _DISSOLVE = 2.0, 8


class Rollout:
    """Continues a context (B, T, C, H, W), with its objects' tracks (B, T, K, 3).

    The predictor works at its own size. At another, its flow and shares are also applied to the
    frames as they came, and the detail that they hold is added to its picture.
    """

    def __init__(
        self, predictor: Predictor, context: Tensor, tracks: Tensor, temperature: float
    ) -> None:
        self._predictor, self._temperature = predictor, temperature
        now = torch.full((len(context),), context.shape[1], device=context.device)
        past = history(context, now)
        self._places = history(tracks, now, LAGS)
        self._codes: Tensor | None = None
        self._state = predictor.start(resized(past, predictor.size))
        self._frame = past[:, -1]
        self._background = predictor.background_of(self._frame)
        self._scenery = _Scenery(self._frame)

    def step(self, code: Tensor, afresh: Tensor) -> Tensor:
        """Return the next frame (B, C, H, W) under a code (B, D).

        Args:
            afresh: (B,) true where the motion so far is to be forgotten.
        """
        self._state = self._state.forgetting(afresh)
        predictor, size = self._predictor, self._frame.shape[-2:]
        before = self._places[:, -1:].where(afresh[:, None, None, None], self._places)
        # The first code stands for the context's too. A wrong guess at those would be a switch.
        held = code[:, None].expand(-1, LAGS, -1)
        earlier = held if self._codes is None else held.where(afresh[:, None, None], self._codes)
        self._codes = torch.cat([earlier[:, 1:], code[:, None]], 1)
        places = predictor.dynamics.sample(before, self._codes, self._temperature)
        self._places = torch.cat([before[:, 1:], places[:, None]], 1)
        prediction, _ = predictor(self._state, code, self._places[:, -2:], self._temperature)
        frame, after = predictor.advance(self._state, prediction)
        if size != predictor.size:
            prediction = prediction.resized(size)
            large = prediction.compose(self._frame, self._background, wraps=predictor.wraps)
            frame = large + resized(frame - resized(large, predictor.size), size)
        if not predictor.wraps:
            frame = self._scenery.entering(frame, prediction)
        self._frame = frame.clamp(0, 1)
        self._background = self._frame.where(prediction.settles > 0, self._background)
        self._state = self._state.after(resized(self._frame, predictor.size), after.background)
        return self._frame


class _Scenery:
    """Gives texture to what a moving camera brings into view, from the context's mirrored frame.

    The best guess of what no frame has shown is a blur, and in the end that would fill the picture.
    """

    def __init__(self, frame: Tensor) -> None:
        self._layers = torch.cat([frame, frame - blurred(frame, 4)], 1)
        self._offsets = frame.new_zeros(len(frame), 2, *frame.shape[-2:])
        self._dissolving = frame.new_zeros(len(frame), 1, 1, 1)

    def entering(self, frame: Tensor, prediction: Prediction) -> Tensor:
        flow = prediction.flow * prediction.shares[:, :1] * prediction.opacity
        moves = (flow.norm(dim=1, keepdim=True) > _MIN_FLOW).float().mean((2, 3), True) > 0.5
        if not moves.any():
            return frame
        flow, grid = flow * moves, pixel_grid(frame)
        size = frame.new_tensor(frame.shape[:-3:-1])[:, None, None]
        outside = torch.maximum(flow - grid, grid - flow + 1 - size).amax(1, True).clamp(0, 1)
        self._offsets = warp(self._offsets, flow, wraps=False) + flow
        spacing = 1 - self._offsets[:, 0].diff().flatten(1).median(1).values
        spent = (spacing < 1 / _MAX_ZOOM)[:, None, None, None]
        self._offsets = self._offsets * ~spent
        self._dissolving = (self._dissolving - moves.float()).relu().masked_fill(spent, _DISSOLVE)
        at = (2 * (grid - self._offsets) + 1) / size - 1
        scene, detail = grid_sample(
            self._layers, at.movedim(1, -1), padding_mode="reflection", align_corners=False
        ).chunk(2, 1)
        travel = (self._offsets / size).norm(dim=1, keepdim=True)
        far = ((travel - _NEAR) / (_FAR - _NEAR)).clamp(0, 1)
        frame = frame.lerp((blurred(frame, 4) + detail).lerp(scene, far), outside)
        return frame.lerp(scene, moves * self._dissolving.sign() / self._dissolving.clamp(min=1))
