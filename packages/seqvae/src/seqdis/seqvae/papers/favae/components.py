"""The presets of FAVAE as published, and the models and presets of its baselines."""

from seqdis.core import Component
from seqdis.seqvae.papers.favae import presets
from seqdis.seqvae.papers.favae.configs import BetaVaeConfig, FhvaeConfig, LadderConfig

_PRESETS = {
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
    "time-conv-ae": ("model:build_autoencoder", LadderConfig, "The ladder with no KL term"),
    "beta-vae": ("beta_vae:BetaVae", BetaVaeConfig, "β-VAE of single steps"),
    "fhvae": ("fhvae:Fhvae", FhvaeConfig, "Factorised hierarchical VAE, with LSTMs"),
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
            target=f"seqdis.seqvae.papers.favae.{target}",
            config=config,
            migrations={1: "seqdis.seqvae.stored.papers_format_1:baseline"},
            summary=summary,
        )
        for name, (target, config, summary) in _MODELS.items()
    ),
)
