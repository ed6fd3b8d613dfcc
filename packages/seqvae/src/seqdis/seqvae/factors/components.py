"""The model `favae`, and our preset of it."""

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.favae.config import FavaeConfig

_FAVAE = Preset(
    model=FavaeConfig(name="favae", template=True, duration=True),
    data=DataConfig(source="wavy-reaching"),
    train=TrainConfig(
        steps=3000, batch_size=64, learning_rate=3e-3, clip_norm=20, checkpoint_every=500
    ),
    # No decoder draws a frame exactly. Asked to, it entangles several factors in each latent.
    by_kind={
        "video": {
            "model.noise": 2e-3,
            "model.noise_start": 3e-3,
            "model.total_correlation": 0.0,
            # Adam misses factors that cover only a few pixels.
            "model.optimizer": "muon",
        }
    },
    departures=(
        "The first layer folds time into 16 positions, and SiLU replaces batch norm and ReLU.",
        "A linear path runs beside the ladder, in the encoder and in the decoder.",
        "The decoder's variance is set from the data, and grows with what stays unexplained.",
        "For series, the loss has a total-correlation term. Video trains with Muon.",
        "C is held at the KL that β = 1 reached, with no new start.",
        "Series that are one curve, warped in time, get a template in place of the ladder.",
        "The length of a sequence is a latent, if lengths differ.",
        "After training, inactive latents are dropped, and a flow makes the rest independent.",
    ),
)

COMPONENTS = (
    Component(
        kind="model",
        name="favae",
        target="seqdis.seqvae.factors.model:IndependentFavae",
        config=FavaeConfig,
        summary="Ladder VAE of whole sequences, with capacities",
        migrations={1: "seqdis.seqvae.stored.format_1:favae"},
    ),
    Component(
        kind="preset",
        name="favae",
        target=_FAVAE,
        summary="Finds the factors of sequences, with no options",
    ),
)
