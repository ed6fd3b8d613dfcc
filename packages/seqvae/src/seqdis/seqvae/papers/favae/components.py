"""The presets of FAVAE as published, and the models and presets of its baselines."""

from attrs import evolve

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.favae.config import BetaVaeConfig, FavaeConfig, FhvaeConfig, LadderConfig

_WAVY = DataConfig(source="wavy-reaching")

_PAPER_TRAIN = TrainConfig(steps=6000, batch_size=128, learning_rate=1e-3, checkpoint_every=500)
_UNSTATED = (
    "The paper leaves the sizes open: here 32 channels, time folded into at most 32 positions, "
    "and one convolution for each level.",
    "The learning rate warms up and decays, and gradients are clipped.",
)
_PAPER_MODEL = FavaeConfig(
    name="favae",
    positions=32,
    batch_norm=True,
    shortcut=False,
    beta=4,
    capacity="auto",
    total_correlation=0,
    untangle=False,
)

_FAVAE_PAPER = Preset(
    model=evolve(_PAPER_MODEL, noise=2e-3),
    data=_WAVY,
    train=_PAPER_TRAIN,
    departures=(*_UNSTATED, "The decoder's variance, which the paper omits, is set from the data."),
)


def _on_trajectories(source: str, length: int, beta: float, capacity: str, weight: float) -> Preset:
    return Preset(
        model=evolve(_PAPER_MODEL, beta=beta, capacity=capacity, error_weight=weight),
        data=DataConfig(source=source),
        train=_PAPER_TRAIN,
        by_source={source: {"data.length": length}},
        departures=(
            *_UNSTATED,
            "β is the top of the range that the authors searched.",
            f"The paper omits the decoder's variance: the squared error has the weight {weight:g}.",
        ),
    )


_PAPER_SETTINGS = {
    "reaching-100": _on_trajectories("reaching", 100, 1.4, "0,0,0.99", 8),
    "reaching-1000": _on_trajectories("reaching", 1000, 5, "1.35,0,1.29", 8),
    "wavy-100": _on_trajectories("wavy-reaching", 100, 14, "5.61,0.25,4.08", 64),
    "wavy-1000": _on_trajectories("wavy-reaching", 1000, 140, "16.37,3.72,4.10", 64),
    "sprites": Preset(
        model=evolve(_PAPER_MODEL, beta=20, capacity="20,10,5", error_weight=4, batch_values=None),
        data=DataConfig(source="sprites"),
        train=_PAPER_TRAIN,
        departures=(
            *_UNSTATED,
            "Frames pass through the encoder `patch`, not a deep convolutional one.",
            "The paper omits the decoder's variance: the squared error has the weight 4.",
        ),
    ),
}

_TIME_CONV_AE = Preset(
    model=LadderConfig(name="time-conv-ae", positions=32, batch_norm=True, shortcut=False),
    data=_WAVY,
    train=_PAPER_TRAIN,
    departures=_UNSTATED,
)

_BETA_VAE = Preset(
    model=BetaVaeConfig(name="beta-vae"),
    data=DataConfig(source="reaching"),
    train=evolve(_PAPER_TRAIN, steps=2000),
    departures=("The code of a sequence is the average of the codes of its steps.",),
)

_FHVAE = Preset(
    model=FhvaeConfig(name="fhvae"),
    data=_WAVY,
    train=TrainConfig(steps=2000, batch_size=80, learning_rate=1e-3),
    # Both datasets list their sequences goal by goal, so these groups are the goals.
    by_source={"reaching": {"model.groups": 2}, "wavy-reaching": {"model.groups": 5}},
    departures=("The decoder learns one variance for each channel, not one for each value.",),
)


_PRESETS = {
    "favae-paper": (_FAVAE_PAPER, "FAVAE as published, on any data"),
    **{
        f"favae-paper-{name}": (preset, f"The FAVAE paper's settings for {name}")
        for name, preset in _PAPER_SETTINGS.items()
    },
    "time-conv-ae": (_TIME_CONV_AE, "Baseline: the ladder with β = 0"),
    "beta-vae": (_BETA_VAE, "Baseline: a β-VAE of single steps"),
    "fhvae": (_FHVAE, "Baseline: FHVAE, with the goal as group on the reaching sets"),
}
_MODELS = {
    "time-conv-ae": ("model:build_autoencoder", LadderConfig, "The ladder with no KL term"),
    "beta-vae": ("baselines:BetaVae", BetaVaeConfig, "β-VAE of single steps"),
    "fhvae": ("baselines:Fhvae", FhvaeConfig, "Factorised hierarchical VAE, with LSTMs"),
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
            migrations={1: "seqdis.seqvae.stored.format_1:baseline"},
            summary=summary,
        )
        for name, (target, config, summary) in _MODELS.items()
    ),
)
