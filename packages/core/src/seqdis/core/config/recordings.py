"""The `data` options of a user's own recordings."""

import math
from typing import Literal

from attrs import field, frozen

from seqdis.core.config.sections import DataConfig, between

PATH_KEYS = ("data.meta", "data.labels", "data.val_data", "data.test_data")
SPLIT_KEYS = ("data.split_by", "data.val_data", "data.test_data")
# The `data.levels` that scale pictures by the range of their type.
FULL_RANGE = (0.0, 0.0)


@frozen(kw_only=True)
class RecordingConfig(DataConfig):
    """Options of every built-in reader.

    Attributes:
        reader: The reader to use, where the suffixes of the files do not tell.
        encoding: Of every text file that is read, by any name that Python knows.
        fps: Steps per second. Video is resampled to it.
        label: The column of labels, in the table or in `meta`.
        labels: A table that labels the steps, with a row for each interval or frame.
        inputs: The channels that are given, and not generated: by name, or else by index.
        partners: See each animal of a recording in relation to the nearest other.
        meta: A table with one row for each sequence or file.
        split_by: A column whose values each stay on one side of the split.
        val_data: Data to monitor training with, in place of a share of the source.
        test_data: Data to hold out, in place of a share of the source.
        optional: Which of `sequence`, `time` and `label` may name a column that is absent.
            With `resample`, data may lack a rate; with `labels`, no interval need meet it.
    """

    reader: str | None = None
    encoding: str = field(default="utf-8")
    fps: float | None = field(default=None, validator=between(1e-9, 1e9))
    label: str | None = None
    labels: str | None = None
    inputs: tuple[str, ...] = ()
    partners: bool = False
    meta: str | None = None
    split_by: str | None = None
    val_data: str | None = None
    test_data: str | None = None
    optional: tuple[str, ...] = ()

    @encoding.validator
    def _check_encoding(self, _: object, encoding: str) -> None:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError) as error:
            raise ValueError(
                f"encoding must name one of text, such as cp1252 or utf-16, not '{encoding}'"
            ) from error


@frozen(kw_only=True)
class TableConfig(RecordingConfig):
    """Options of tables and data frames.

    Attributes:
        time_format: How dates are written, such as %d/%m/%Y, where that is ambiguous.
        channels: The columns to model, or the body parts. By default every column of numbers.
            With a + before the first, they are modelled beside those.
        align: The body parts at the front and the back of a pose. "none" keeps raw points.
        min_likelihood: Pose points below it are missing.
        up: The axis of 3D poses that is height.
        table: The table, sheet or series to read, of a file with several. * matches any text.
        resample: The steps per second to resample to. By default one of the data's own rates.
    """

    sequence: str | None = None
    time: str | None = None
    time_format: str | None = None
    channels: tuple[str, ...] = ()
    align: tuple[str, ...] = ()
    min_likelihood: float = field(default=0.6, validator=between(0, 1))
    up: Literal["x", "y", "z"] = "z"
    table: str | None = None
    resample: float | None = field(default=None, validator=between(1e-9, 1e9))


@frozen(kw_only=True)
class VideoConfig(RecordingConfig):
    """Options of video files and folders of frames.

    Attributes:
        size: The most pixels on a frame's longer side.
        shape: Colour channels, height and width to fit frames to. By default set from the data.
        levels: The values that are black and white in pictures of more than 8 bits. By default
            set from the data.
    """

    size: int = field(default=64, validator=between(8, 256))
    shape: tuple[int, ...] = field(default=())
    levels: tuple[float, ...] = field(default=())

    @levels.validator
    def _check_levels(self, _: object, levels: tuple[float, ...]) -> None:
        rising = len(levels) == 2 and -math.inf < levels[0] < levels[1] < math.inf
        if not rising and levels not in ((), FULL_RANGE):
            raise ValueError(f"levels must be a low and a higher value, not {levels}")

    @shape.validator
    def _check_shape(self, _: object, shape: tuple[int, ...]) -> None:
        if shape and (len(shape) != 3 or shape[0] not in (1, 3) or min(shape) < 1):
            raise ValueError(f"shape must be 1 or 3, a height and a width, not {shape}")
