"""A contact sheet of the subject's crops and masks."""

import numpy as np
import torch

from seqdis.core import Run, Sequences
from seqdis.core.data.sequences import Array
from seqdis.seqvae.generators.followed_subject.follower import Follower
from seqdis.seqvae.generators.followed_subject.scene import first_frames

_CLIPS, _FRAMES = 16, 10


def contact_sheet(run: Run, sequences: Sequences) -> Array:
    """Return (H, W, 3) bytes: a row for each clip, with its crops and then their masks.

    The mask of a subject that is not whole, and so has no pose, is grey.
    """
    follower = next(one for one in run.model.modules() if isinstance(one, Follower))
    rows = []
    for frames in first_frames(sequences, run.description, run.device, _CLIPS):
        crops = follower.cropped(frames)
        shown = np.linspace(0, len(frames) - 1, _FRAMES).astype(int).tolist()
        masks = crops.alpha * (1 + crops.whole.view(-1, 1, 1, 1)) / 2
        cells = [one[step].expand(3, -1, -1) for one in (crops.colours, masks) for step in shown]
        rows.append(torch.cat(cells, 2))
    return (255 * torch.cat(rows, 1).movedim(0, -1)).round().byte().numpy(force=True)
