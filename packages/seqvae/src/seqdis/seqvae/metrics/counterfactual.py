"""Counterfactual PSNR: roll-outs under each policy, against the dataset's own simulation."""

import numpy as np

from seqdis.core import Evaluation, Findings, Sequences
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.contexts import HORIZON, context_clips, mean_rollouts
from seqdis.seqvae.metrics.distances import in_model_units, psnr, squared_error
from seqdis.seqvae.metrics.matching import matching


def measure(evaluation: Evaluation) -> Findings:
    """Squared error is pooled over all clips and policies before it becomes decibels."""
    truth = evaluation.truth
    paired, contexts = evaluation.shared(matching), evaluation.shared(context_clips)
    if truth is None or paired is None or contexts is None:
        return Findings()
    clips, context = contexts.clips, contexts.context
    given = np.asarray(clips)[:, :context]
    labels = paired.classes[list(paired.policy_of)]
    policies = np.array(list(paired.policy_of.values()))

    def error(plan: Array, generated: Sequences) -> float:
        true = in_model_units(evaluation, truth(given, labels[plan]))
        return squared_error(in_model_units(evaluation, generated), true)

    def score(plans: list[Array], temperature: float) -> float:
        generated = (
            evaluation.run.generate(
                clips, policy=policies[plan], context=context, temperature=temperature, seed=seed
            )
            for seed, plan in enumerate(plans)
        )
        return psnr(float(np.mean(list(map(error, plans, generated)))))

    # A plan holds, for each clip and step, an index into `labels` and `policies`.
    steady: list[Array] = [np.full((len(clips), HORIZON), index) for index in range(len(policies))]
    rollouts = evaluation.shared(mean_rollouts)
    mean = psnr(float(np.mean(list(map(error, steady, (rollouts[k] for k in policies))))))
    metrics = {"counterfactual_psnr": mean, "counterfactual_psnr_sampled": score(steady, 1)}
    if len(policies) > 1:
        metrics["counterfactual_psnr_switched"] = score(_switching(steady), 0)
    return Findings(metrics=metrics)


def describe(found: Findings) -> Findings:
    if (score := found.metrics.get("counterfactual_psnr")) is None:
        return Findings()
    sentence = f"Under any policy chosen, it matches the true motion at {score:.1f} dB PSNR."
    return Findings(summary=(sentence,))


def _switching(steady: list[Array]) -> list[Array]:
    """Change each plan halfway. The clips take turns, so every pair of policies occurs."""
    onward = 1 + np.arange(len(steady[0]))[:, None] % (len(steady) - 1)
    second_half = np.arange(HORIZON) >= HORIZON // 2
    return [(plan + onward * second_half) % len(steady) for plan in steady]
