"""The published method and its settings, and the baselines."""

from attrs import evolve

from seqdis.core import DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.favae.configs import BetaVaeConfig, FavaeConfig, FhvaeConfig, LadderConfig

_WAVY = DataConfig(source="wavy-reaching")

_PAPER_TRAIN = TrainConfig(steps=6000, batch_size=128, learning_rate=1e-3, checkpoint_every=500)
_UNSTATED = (
    "The paper leaves the sizes open: here 32 channels, time folded into at most 32 positions, "
    "and one convolution for each rung.",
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

FAVAE_PAPER = Preset(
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


PAPER_SETTINGS = {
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

TIME_CONV_AE = Preset(
    model=LadderConfig(name="time-conv-ae", positions=32, batch_norm=True, shortcut=False),
    data=_WAVY,
    train=_PAPER_TRAIN,
    departures=_UNSTATED,
)

BETA_VAE = Preset(
    model=BetaVaeConfig(name="beta-vae"),
    data=DataConfig(source="reaching"),
    train=evolve(_PAPER_TRAIN, steps=2000),
    departures=("The code of a sequence is the average of the codes of its steps.",),
)

FHVAE = Preset(
    model=FhvaeConfig(name="fhvae"),
    data=_WAVY,
    train=TrainConfig(steps=2000, batch_size=80, learning_rate=1e-3),
    # Both datasets list their sequences goal by goal, so these groups are the goals.
    by_source={"reaching": {"model.groups": 2}, "wavy-reaching": {"model.groups": 5}},
    departures=("The decoder learns one variance for each channel, not one for each value.",),
)
