"""The presets, models and metrics of FAVAE and its baselines."""

from seqdis.core import Component
from seqdis.seqvae.factors import presets
from seqdis.seqvae.papers.favae.configs import BetaVaeConfig, FavaeConfig, FhvaeConfig, LadderConfig

_PRESETS = {
    "favae": (presets.FAVAE, "Finds the factors of sequences, with no tuning"),
    "favae-paper": (presets.FAVAE_PAPER, "FAVAE as published, on any data"),
    **{
        f"favae-paper-{name}": (preset, f"The FAVAE paper's settings for {name}")
        for name, preset in presets.PAPER_SETTINGS.items()
    },
    "time-conv-ae": (presets.TIME_CONV_AE, "Baseline: the ladder with β = 0"),
    "beta-vae": (presets.BETA_VAE, "Baseline: a β-VAE of single steps"),
    "fhvae": (presets.FHVAE, "Baseline: FHVAE, with the goal as group on the reaching sets"),
}
_MODELS = {
    "favae": ("factors.model:Favae", FavaeConfig, "Ladder VAE of whole sequences, with capacities"),
    "time-conv-ae": ("factors.model:build_autoencoder", LadderConfig, "The ladder with no KL term"),
    "beta-vae": ("papers.favae.beta_vae:BetaVae", BetaVaeConfig, "β-VAE of single steps"),
    "fhvae": ("papers.favae.fhvae:Fhvae", FhvaeConfig, "Factorised hierarchical VAE, with LSTMs"),
}
_METRICS = {
    "latents": "Active latents, and KL by latent and by rung",
    "reconstruction": "Squared error of each sequence decoded from its mean code",
    "disentanglement": "MIG, the information matrix, DCI and SAP, where there are labels",
}

COMPONENTS: tuple[Component, ...] = (
    *(
        Component(kind="preset", name=name, target=preset, summary=summary)
        for name, (preset, summary) in _PRESETS.items()
    ),
    *(
        Component(
            kind="model",
            name=name,
            target=f"seqdis.seqvae.{target}",
            config=config,
            migrations={1: "seqdis.seqvae.stored.format_1:favae"},
            summary=summary,
        )
        for name, (target, config, summary) in _MODELS.items()
    ),
    *(
        Component(
            kind="metric",
            name=name,
            target=f"seqdis.seqvae.disentanglement.metrics:{name}",
            describe=f"seqdis.seqvae.disentanglement.wording:{name}",
            summary=summary,
        )
        for name, summary in _METRICS.items()
    ),
)
