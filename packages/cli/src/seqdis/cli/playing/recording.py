"""What was played, as a film of the window or as a sequence."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from seqdis.cli.playing.screen import SHOWN_STEPS, Screen
from seqdis.core import InputError, Registry, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.inference.generation import MAX_GENERATED_VALUES
from seqdis.data.writers.films import Film

_FILMS = (".gif", ".mp4")


class Recording:
    """Keeps steps for the file `out`. It refuses at once a format that cannot hold them.

    Args:
        like: Steps of the same kind, with the id and channels to write.
    """

    def __init__(
        self, out: Path, like: Sequences, screen: Screen, rate: float, registry: Registry
    ) -> None:
        self.policies: list[int | None] = []
        self._steps: list[Array] = []
        self._like, self._screen, self._rate = like, screen, rate
        self._is_film = out.suffix.lower() in _FILMS
        if not self._is_film:
            with TemporaryDirectory() as folder:
                try:
                    registry.for_file("writer", out).load()(
                        self._sequence(like.values), Path(folder, out.name)
                    )
                except InputError as error:
                    raise InputError(f"{out}: {error}") from error

    def add(self, step: Array, policy: int | None) -> bool:
        """Return whether there is room for more."""
        self._steps.append(step)
        self.policies.append(policy)
        return len(self._steps) * step.size < MAX_GENERATED_VALUES

    def result(self) -> Film | Sequences:
        if self._is_film:
            return Film(frames=self._pictures, length=len(self._steps), rate=self._rate)
        return self._sequence(np.stack(self._steps))

    def _sequence(self, values: Array) -> Sequences:
        like, lengths = self._like, np.array([len(values)])
        return Sequences(
            values=values, lengths=lengths, ids=like.ids, channels=like.channels, rate=like.rate
        )

    def _pictures(self) -> Iterator[Image.Image]:
        for end, policy in enumerate(self.policies, 1):
            yield self._screen.draw(self._steps[max(0, end - SHOWN_STEPS) : end], policy)
