"""The metrics of policies and roll-outs, in the order in which their findings are shown."""

from seqdis.core import Component

_OF_LABELS = ("shares", "agreement", "discovery", "style", "confounds")

COMPONENTS = tuple(
    Component(
        kind="metric",
        name=module.partition(".")[0].replace("_", "-"),
        target=f"seqdis.seqvae.metrics.{module}:measure",
        describe=f"seqdis.seqvae.metrics.{module}:describe",
        summary=summary,
        needs=None if module in _OF_LABELS else "video" if module == "following" else "generator",
    )
    for module, summary in (
        ("shares", "How common each policy is, how long it lasts, and whether one is unused"),
        ("agreement", "Accuracy and NMI of the policies against labels"),
        ("discovery", "Other numbers of policies that the data supports, and what drifts"),
        ("style", "The latents of style that are on"),
        ("confounds", "Whether the policies only follow the scene, the recording or the place"),
        ("following", "Whether the video suits --follow"),
        ("forecast", "Roll-outs against the real future, and against constant baselines"),
        ("realism", "Discriminative accuracy of real data against roll-outs, and their motion"),
        ("divergence", "How far the policies' roll-outs differ"),
        ("obedience", "How often roll-outs, labelled again, have the policy asked for"),
        ("pi_accuracy", "π-Acc: whether a judge of real clips sees the policy that was asked for"),
        ("counterfactual", "PSNR under other policies, where the dataset can render the truth"),
        ("frechet.metric", "FID, FVD and other Fréchet distances, by the extractors asked for"),
    )
)
