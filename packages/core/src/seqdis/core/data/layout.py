"""The schema that new data must match: shape, columns and rate. It needs no torch."""

from attrs import evolve, frozen

from seqdis.core.data.column_names import with_channels
from seqdis.core.data.sequences import Sequences
from seqdis.core.errors import InputError

RATE_TOLERANCE = 0.1
# A pause of more than this many usual steps is a gap.
GAP = 5


@frozen(kw_only=True)
class Layout:
    """What all data of one model has in common.

    Attributes:
        shape: One step: (C, H, W) for video, (C,) for a series.
        columns: The user's names for a series' channels, if it has names.
        levels: As `Sequences` has them.
        body_parts: The same.
    """

    shape: tuple[int, ...]
    columns: tuple[str, ...] = ()
    rate: float | None = None
    levels: tuple[float, ...] = ()
    body_parts: tuple[str, ...] = ()

    def conform(self, sequences: Sequences, origin: str) -> Sequences:
        """Match channels by name, and refuse steps of another shape."""
        if self.columns and sequences.kind == "series":
            sequences = with_channels(sequences, self.columns, origin)
        if sequences.step_shape != self.shape:
            raise InputError(
                f"{origin} holds {_in_words(sequences.step_shape)}, "
                f"but the run was trained on {_in_words(self.shape)}."
            )
        return evolve(sequences, body_parts=self.body_parts) if self.body_parts else sequences


def rates_differ(one: float, other: float) -> bool:
    return abs(one / other - 1) > RATE_TOLERANCE


def _in_words(shape: tuple[int, ...]) -> str:
    if len(shape) == 1:
        return f"series of {shape[0]} channels"
    return f"{shape[1]}×{shape[2]} {'grey' if shape[0] == 1 else 'colour'} video"
