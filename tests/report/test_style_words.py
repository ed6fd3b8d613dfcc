"""A style is shown only if it visibly changes something, and is described in words."""

import numpy as np
from attrs import evolve

from seqdis.cli.report.contrasts import words_for_styles
from seqdis.cli.report.styles import visible_change
from seqdis.core import DataDescription, Sequences
from seqdis.core.inference.segments import Segments
from seqdis.core.inference.styles import StyleRuns


def test_latents_get_the_words_of_what_they_change_within_policies():
    """The policies differ in the level of `a`, which no latent of style is about."""
    random, clips, steps = np.random.default_rng(0), 200, 40
    latents, policy = random.normal(size=(clips, 3)), np.arange(clips) % 2
    a = 9 * policy[:, None] + np.exp(0.3 * latents[:, :1]) * np.sin(np.arange(steps))
    b = -latents[:, 1:2] + 0.1 * random.normal(size=(clips, steps))
    sequences = evolve(Sequences.from_array(np.stack([a, b], -1)), channels=("a", "b"))
    latents[:, 2] += 3 * policy
    posterior = np.stack([latents, 0 * latents], 1)
    segments = Segments(
        ids=sequences.ids,
        lengths=sequences.lengths,
        times=sequences.positions,
        policy=policy.repeat(steps),
        probability=np.full((clips * steps, 2), 0.5),
        filled=np.zeros(clips * steps, bool),
        begins=sequences.positions == 0,
        styles=StyleRuns(first=sequences.starts, posterior=posterior, names=("size", "level", "x")),
    )
    words = words_for_styles(sequences, segments, DataDescription.of(sequences))
    assert words.pop("size") in ("a swinging wider", "a changing faster")
    assert words == {"level": "b lower"}


def test_a_change_is_judged_on_the_sliders_own_scale_but_noise_is_not_magnified():
    description = DataDescription(kind="series", shape=(2,), length=9, sequences=2, scale=(1, 1))
    low = np.c_[np.linspace(0, 3, 9), np.zeros(9)]
    clips = Sequences.from_array([low, low + np.array([1, 0.01])])
    np.testing.assert_allclose(visible_change(clips, description), [1 / 4, 0.01])
