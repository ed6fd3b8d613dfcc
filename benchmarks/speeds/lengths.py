"""Whether generating and segmenting take time in proportion to the length."""

import tempfile
from collections.abc import Iterator
from functools import partial

import numpy as np
import torch

from seqdis.core import train
from speeds.timing import Row, in_turns

_ROLLED = 16
_SEGMENTED = {"video": 200, "series": 10_000}


def rows(device: torch.device) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for kind, shape in {"video": (32, 32), "series": (6,)}.items():
        length = _SEGMENTED[kind]
        recording = random.random((1, 10 * length, *shape), np.float32)
        clips = recording[0, : 40 * 20].reshape(40, 20, *shape)
        with tempfile.TemporaryDirectory() as out:
            run = train(data=clips, policies=4, steps=2, out=out, device=str(device))
            roll = partial(run.generate, run.read(clips[:8]), policy=0, temperature=0)
            long, usual = partial(roll, length=10 * _ROLLED), partial(roll, length=_ROLLED)
            np.testing.assert_allclose(np.asarray(long())[:, :_ROLLED], usual(), atol=1e-4)
            timed = in_turns(long, usual, rounds=3, seconds=0.5, warm_up=1)
            yield Row(
                f"Roll-out of {kind}, {10 * _ROLLED} steps", f"{_ROLLED} steps", "≤ 11×", *timed
            )
            whole, tenth = (partial(run.segment, x) for x in (recording, recording[:, :length]))
            timed = in_turns(whole, tenth, rounds=3, seconds=0.5, warm_up=1)
            yield Row(
                f"`segment` of {kind}, {10 * length:,} steps", f"{length:,} steps", "≤ 11×", *timed
            )
