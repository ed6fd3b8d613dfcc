"""A follower segments a piece of video once, and so does a copy with the same weights."""

import copy
from unittest import mock

import numpy as np
import torch

from seqdis.core import DataDescription
from seqdis.seqvae.generators.followed_subject.follower import Follower


def test_masks_are_reused_until_the_frames_or_the_weights_change():
    torch.manual_seed(0)
    data = DataDescription(kind="video", shape=(1, 16, 24), length=4, sequences=1)
    follower, frames = Follower(data, mirrors=False), torch.rand(4, 1, 16, 24)
    follower.lessons.fill_(10_000)
    bias = follower.segmenter.back_to_fine[-1].bias.data.fill_(2)
    twin = copy.deepcopy(follower)
    with mock.patch.object(Follower, "_segmented", wraps=follower._segmented) as segmented:
        first, again = follower.track(frames), twin.track(frames.clone())
        assert segmented.call_count == 1 and first.blobs.alpha.any()
        np.testing.assert_array_equal(first.blobs.alpha, again.blobs.alpha)
        follower.track(frames.flip(0))
        bias.fill_(3)
        follower.track(frames)
        assert segmented.call_count == 3
