"""The PDVAE paper's π-Acc: does a clip generated under a policy look like that policy?"""

import numpy as np
import torch
from torch import Tensor

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.metrics.contexts import HORIZON, context_clips, cut_clips
from seqdis.seqvae.metrics.distances import video_tensor
from seqdis.seqvae.metrics.judge import Judge
from seqdis.seqvae.metrics.matching import matching

_MIN_PER_CLASS = 4
# A judge whose Cohen's kappa on real clips is lower counts as being at chance.
_MIN_KAPPA = 0.25


def measure(evaluation: Evaluation) -> Findings:
    """Classes weigh the same, and one without a policy scores 0. Roll-outs have temperature 1."""
    paired, contexts = evaluation.shared(matching), evaluation.shared(context_clips)
    if paired is None or contexts is None:
        return Findings()
    sequences, context = evaluation.sequences, contexts.context
    if sequences.kind != "video":
        return Findings()
    # As many of each class as there are, up to an equal share, so that a rare class is judged too.
    share = max(_MIN_PER_CLASS, len(contexts.clips) // len(paired.classes))
    length = contexts.rows.shape[1]
    by_class = [
        cut_clips(sequences, length, share, among=sequences.class_labels() == label)[1]
        for label in paired.classes
    ]
    clips = sequences.clips(np.concatenate(by_class)[:, 0], length)
    classes = np.arange(len(by_class)).repeat(list(map(len, by_class)))
    members = [np.flatnonzero(classes == index) for index in range(len(paired.classes))]
    if min(map(len, members)) < _MIN_PER_CLASS:
        return Findings()
    run = evaluation.run
    real = video_tensor(evaluation, clips)
    # Every fourth clip of each class is held out to score the judge itself.
    training = np.setdiff1d(np.arange(len(clips)), np.concatenate([m[::4] for m in members]))
    judge = Judge(run.description, len(members)).to(run.device)
    judge.fit(real[training], torch.as_tensor(classes[training], device=run.device))

    def recognised(frames: Tensor, index: int) -> float:
        return (judge.classify(frames) == index).float().mean().item()

    on_real = np.mean([recognised(real[m[::4]], index) for index, m in enumerate(members)])
    chance = 1 / len(members)
    if on_real - chance < _MIN_KAPPA * (1 - chance):
        return Findings(metrics={"judge_accuracy": float(on_real)})
    total = 0.0
    for index, policy in paired.policy_of.items():
        generated = run.generate(clips, policy=policy, length=HORIZON, context=context, seed=policy)
        total += recognised(video_tensor(evaluation, generated), index)
    return Findings(metrics={"pi_accuracy": total / len(members), "judge_accuracy": float(on_real)})


def describe(found: Findings) -> Findings:
    if (on_real := found.metrics.get("judge_accuracy")) is None:
        return Findings()
    if (accuracy := found.metrics.get("pi_accuracy")) is None:
        sentence = f"There is no π-Acc, for its judge is near chance on real clips ({on_real:.1%})."
    else:
        sentence = (
            f"A judge sees the policy that was asked for in {accuracy:.1%} of the generated clips "
            f"(π-Acc). On real clips it is right {on_real:.1%} of the time."
        )
    return Findings(summary=(sentence,))
