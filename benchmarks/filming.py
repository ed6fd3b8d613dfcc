"""Clips of a camera that pans and zooms over photographs, and their true continuations."""

from collections.abc import Sequence

import numpy as np
from attrs import frozen
from matplotlib import cbook
from PIL import Image
from scipy.ndimage import map_coordinates
from sklearn.datasets import load_sample_image

from seqdis.core.data.sequences import Array

# What the camera does in a frame at speed 1: pixels to the right, pixels down, and the log of zoom.
MOVES = {
    "left": (-1, 0, 0),
    "right": (1, 0, 0),
    "up": (0, -1, 0),
    "down": (0, 1, 0),
    "in": (0, 0, 0.02),
    "out": (0, 0, -0.02),
}


def photograph(name: str) -> Array:
    """Return `china`, `flower` (from scikit-learn) or `hopper` (matplotlib), at half its size."""
    image: Image.Image
    if name == "hopper":
        image = Image.open(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    else:
        image = Image.fromarray(load_sample_image(f"{name}.jpg"))
    return np.asarray(image.reduce(2), np.float32)


@frozen(kw_only=True)
class Camera:
    """How the clips are filmed.

    Attributes:
        bout: The fewest and the most frames for which a move is held.
        spread: A clip's speed is up to this share above or below `speed`.
        noise: The sensor's deviation, in levels of 255.
        overlay: Whether a bar and a logo lie still on every frame.
    """

    moves: Sequence[str] = tuple(MOVES)
    size: tuple[int, int] = (64, 64)
    frames: int = 32
    bout: tuple[int, int] = (8, 16)
    speed: float = 1.5
    spread: float = 0.0
    noise: float = 0.0
    grey: bool = False
    overlay: bool = False

    def film(
        self, photographs: Sequence[Array], clips: int, seed: int, ending: Array | None = None
    ) -> tuple[Array, Array]:
        """Return the clips, and (N, T) the index of the move that led into each frame.

        Args:
            ending: (N, S) the last moves of each clip, in place of random ones.
        """
        random = np.random.default_rng(seed)
        videos, labels = [], []
        for index in range(clips):
            scene = photographs[index % len(photographs)]
            bouts = random.integers(*self.bout, self.frames, endpoint=True)
            moves = random.integers(len(self.moves), size=self.frames).repeat(bouts)
            moves = moves[random.integers(bouts[0]) :][: self.frames]
            if ending is not None:
                moves[-ending.shape[1] :] = ending[index]
            centre = random.uniform(0.25, 0.75, 2) * scene.shape[:2]
            speed = self.speed * (1 + self.spread * random.uniform(-1, 1))
            video = self._views(scene, centre, moves, speed, "mirror")
            video = video.mean(-1) if self.grey else video
            video += self.noise * random.standard_normal(video.shape, np.float32)
            videos.append(self._finished(video))
            labels.append(moves)
        return np.stack(videos), np.stack(labels)

    def warped(self, frame: Array, moves: Array) -> Array:
        """Continue from one frame alone, by the true moves, with its edges repeated."""
        centre = (np.array(self.size) - 1) / 2
        scene = frame.reshape(*self.size, -1).astype(np.float32)
        video = self._views(scene, centre, moves, self.speed, "nearest")
        return self._finished(video.reshape(-1, *frame.shape))

    def _views(self, scene: Array, centre: Array, moves: Array, speed: float, edge: str) -> Array:
        right, down, zoom = speed * np.array([MOVES[name] for name in self.moves])[moves].T
        pixel = np.exp(-zoom.cumsum())
        centres = centre[:, None] + (np.stack([down, right]) * pixel).cumsum(1)
        offsets = np.indices(self.size) - (np.array(self.size)[:, None, None] - 1) / 2
        places = centres[..., None, None] + pixel[:, None, None] * offsets[:, None]
        planes = np.moveaxis(scene, -1, 0)
        return np.stack([map_coordinates(one, places, order=1, mode=edge) for one in planes], -1)

    def _finished(self, video: Array) -> Array:
        if self.overlay:
            height, width = self.size
            video[:, -height // 6 :] = 40
            video[:, -height // 8 : -2, ::4] = 230
            video[:, 3 : height // 6, 3 : width // 5] = 250
        return video.clip(0, 255).round().astype(np.uint8)
