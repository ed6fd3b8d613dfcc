"""Turning and mirroring a frame as a player does."""

import av
import numpy as np
from attrs import frozen

from seqdis.core.data.sequences import Array


@frozen(kw_only=True)
class Orientation:
    """Swap rows and columns if `transposed`, then step through each by 1 or −1."""

    transposed: bool = False
    down: int = 1
    across: int = 1

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "Orientation":
        """Read FFmpeg's display matrix, which maps (x, y) to (a·x + c·y, b·x + d·y)."""
        if (stored := frame.side_data.get("DISPLAYMATRIX")) is None:
            return cls()
        a, b, _, c, d = np.frombuffer(bytes(stored), np.int32)[:5].tolist()
        transposed = abs(b) > abs(a)
        across, down = (c, b) if transposed else (a, d)
        return cls(
            transposed=transposed, down=-1 if down < 0 else 1, across=-1 if across < 0 else 1
        )

    def size(self, height: int, width: int) -> tuple[int, int]:
        """Map the stored size to the shown one, or back."""
        return (width, height) if self.transposed else (height, width)

    def upright(self, pixels: Array) -> Array:
        return (pixels.swapaxes(0, 1) if self.transposed else pixels)[:: self.down, :: self.across]
