"""The metrics of a model with factors."""

from seqdis.core import Component

COMPONENTS = tuple(
    Component(
        kind="metric",
        name=name,
        target=f"seqdis.seqvae.disentanglement.metrics:{name}",
        describe=f"seqdis.seqvae.disentanglement.{module}:describe_{name}",
        summary=summary,
        needs="generator",
    )
    for name, module, summary in (
        ("latents", "metrics", "Active latents, and KL by latent and by rung"),
        ("reconstruction", "metrics", "Squared error of each sequence decoded from its mean code"),
        (
            "disentanglement",
            "mig",
            "MIG, the information matrix, DCI and SAP, where there are labels",
        ),
    )
)
