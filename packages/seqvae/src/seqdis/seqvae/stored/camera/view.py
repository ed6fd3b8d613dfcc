"""Global motion as the state. Frames are warps of a mosaic, with outpainting at the edges."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks.warps import chained, shrunk
from seqdis.seqvae.generators.transition.view import View
from seqdis.seqvae.policies.features.odometer import Odometer
from seqdis.seqvae.stored.camera.canvas import Canvas, detail_of, eased, filled, mirrored
from seqdis.seqvae.stored.camera.painter import Painter

# The painter's flow and paint are smooth, so it works on frames of at most this size.
_PAINTED_SIDE = 32
# It learned from this many frames of context.
_CONTEXT = 3
# The steps that it paints. Each later leg of a roll-out fades into mirrored scenery.
_LEG = 32
# Further back, the errors of the chained motion show as seams.
_REMEMBERED = 16


class CameraView(View):
    """Every frame is one warp of the context, by all the motion since, so texture does not blur.

    Attributes:
        overlay: (1, 1, H, W) 1 where a pixel keeps its value, however the camera moves.
    """

    # A camera answers at once.
    fade_steps = reach = 1
    mixup = 0.5
    remembered = 24
    most_steps = 2**14
    overlay: Tensor

    def __init__(self, description: DataDescription) -> None:
        super().__init__()
        self.odometer = Odometer(description)
        self.size = self.odometer.size
        self.window = min(_CONTEXT + _LEG, description.length)
        self.register_buffer("overlay", torch.zeros(1, 1, *description.shape[1:]))
        self.painter = Painter(description.shape[0], 2 * self.size + 1).requires_grad_(False)

    def states(self, batch: Batch) -> Tensor:
        return self.odometer(batch)

    def renderer(self, context: Batch) -> Callable[[Tensor], Tensor]:
        made: list[Tensor] = []

        def render(states: Tensor) -> Tensor:
            made.append(states.float())
            with torch.autocast(states.device.type, enabled=False):
                frames = self._travelled(context, torch.cat(made, 1))
            return frames[:, -states.shape[1] :].clamp(0, 1)

        return render

    def _travelled(self, context: Batch, states: Tensor) -> Tensor:
        length = context.times.shape[1]
        context = context.steps(max(0, length - _REMEMBERED), length)
        last, clear = context.values[:, -1], 1 - self.overlay
        scene = filled(last * clear, clear.expand(len(last), -1, -1, -1))
        first = states[:, : 2 * _LEG]
        steps = torch.arange(1, first.shape[1] + 1, device=states.device).expand(first.shape[:2])
        frames, unknown = self._painted(context.values, self.states(context), first, steps - 1)
        warps = self.odometer.warps(states)
        chain = chained(warps[:, : 2 * _LEG])
        frames = frames + unknown * mirrored(detail_of(scene), chain)
        legs = [frames[:, :_LEG]]
        for start in range(_LEG, states.shape[1], _LEG):
            fading = frames[:, _LEG:]
            chain = eased(chain[:, _LEG - 1])[:, None] @ chained(warps[:, start : start + 2 * _LEG])
            frames, count = mirrored(scene, chain), fading.shape[1]
            legs.append(fading.lerp(frames[:, :count], steps[:, :count, None, None, None] / _LEG))
        return torch.cat(legs, 1).lerp(last[:, None], self.overlay)

    def _painted(
        self, frames: Tensor, before: Tensor, after: Tensor, chosen: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Draw some of the steps that follow `frames`, and tell what no frame had shown of them.

        Args:
            before: (B, T, size) the motion that led into each frame.
            after: (B, S, size) the motion that follows.
            chosen: (B, N) the steps of that to draw.
        """
        size, history = frames.shape[-2:], self.odometer.warps(before)
        shown = 1 - interpolate(self.overlay, size, mode="area").ceil()
        masked = torch.cat([frames, shown.expand(*frames.shape[:2], -1, -1, -1)], 2)
        small = shrunk(masked.flatten(0, 1), _PAINTED_SIDE).unflatten(0, frames.shape[:2])
        sketch = Canvas.of(small[:, :, :-1], small[:, :, -1:].floor(), history)
        whole = small.shape[-2:] == size
        canvas = sketch if whole else Canvas.of(frames, masked[:, :, -1:], history)
        rows = torch.arange(len(frames), device=frames.device)[:, None]
        warps = chained(self.odometer.warps(after))[rows, chosen].flatten(0, 1)
        # Clamped to the horizon that it was trained on.
        time = ((chosen + 1) / self.window).clamp(max=1)[..., None]
        recent = before[:, -1:].nan_to_num().expand(-1, chosen.shape[1], -1)
        way = torch.cat(
            [(4 * after.cumsum(1)[rows, chosen]).asinh(), (16 * recent).asinh(), 2 * time], 2
        )
        last = small[:, -1, :-1].repeat_interleave(chosen.shape[1], 0)
        strokes = self.painter(sketch, last, warps, way.flatten(0, 1))
        drawn, unknown = strokes.drawn(canvas, warps, size, "bicubic")
        return drawn.unflatten(0, chosen.shape), unknown.unflatten(0, chosen.shape)
