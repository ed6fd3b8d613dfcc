"""Whether the data suits `--follow`: a warning if it does not, and a hint if it was left out."""

from collections.abc import Iterator

import numpy as np
from torch import Tensor

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.generators.followed_subject.follower import CLEAR_TRAVEL, Follower
from seqdis.seqvae.generators.followed_subject.scene import Masks, first_frames
from seqdis.seqvae.metrics.discovery import finder_of
from seqdis.seqvae.policies.features.subject import Subject

_CLIPS = 16
# A second patch counts if it has this share of the subject's weight, in this share of the frames.
_RIVAL, _OFTEN = 0.4, 0.2
# Of the frame's area. A larger subject gets enough of the model without the flag.
_SMALL = 0.15


def measure(evaluation: Evaluation) -> Findings:
    run, finder = evaluation.run, finder_of(evaluation)
    if finder is None or run.description.kind != "video":
        return Findings()
    clips = first_frames(evaluation.sequences, run.description, run.device, _CLIPS)
    if not isinstance(finder.features, Subject):
        still = not (run.description.camera_moves or run.description.wraps)
        several_objects = len(getattr(finder.features, "subsets", ())) > 2
        return _hint(clips) if still and not several_objects else Findings()
    if run.description.camera_moves:
        return Findings(details={"following": "camera_moves"})
    return _crowding(finder.features.follower, clips)


def describe(found: Findings) -> Findings:
    match found.details.get("following"):
        case "suits":
            hint = (
                "One small subject moves before a still scene. --follow would model it in its own "
                "frame, which draws it more sharply; add --ignore direction if its heading is no "
                "policy."
            )
            return Findings(summary=(hint,))
        case "camera_moves":
            warning = "The camera moves, and --follow needs a still one. Train without it."
        case "no_subject":
            warning = "--follow sees no subject in the clips that were scored."
        case _ if (share := found.metrics.get("second_subject", 0)) > _OFTEN:
            warning = (
                f"There seems to be a second subject in {share:.0%} of the frames. --follow models "
                "one, and may jump between them. Crop the video to one subject, or leave it out."
            )
        case _:
            return Findings()
    return Findings(warnings=(warning,))


def _crowding(follower: Follower, clips: Iterator[Tensor]) -> Findings:
    rivals = np.concatenate(
        [track.blobs.rival[track.there] for track in map(follower.track, clips)]
    )
    if not len(rivals):
        return Findings(details={"following": "no_subject"})
    return Findings(metrics={"second_subject": float(np.mean(rivals > _RIVAL))})


def _hint(clips: Iterator[Tensor]) -> Findings:
    suits = [
        seen.travel > CLEAR_TRAVEL
        and np.median(seen.blobs.area[seen.whole]) < _SMALL * seen.blobs.alpha[0].size
        and np.median(seen.blobs.rival[seen.whole]) < _RIVAL
        for seen in map(Masks.of, clips)
    ]
    often = sum(map(bool, suits)) > _OFTEN * len(suits)
    return Findings(details={"following": "suits"} if often else {})
