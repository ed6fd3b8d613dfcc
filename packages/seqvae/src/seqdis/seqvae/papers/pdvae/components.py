"""The paper's PDVAE and TD-VAE: at the sizes of its Tables 4 and 5, and small for any video."""

import math
from collections.abc import Iterator

from attrs import evolve, fields

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.pdvae.config import PaperPDVAEConfig, PaperTDVAEConfig

KNOWN_POLICIES = {
    source: {"model.policies": count}
    for source, count in {"moving-digits": 4, "moving-mnist": 4, "kth": 2, "vizdoom": 2}.items()
}
_UNSTATED = (
    "The paper names no optimiser for these networks: here Adam, with "
    "gradients clipped at 200, and log σ held between −9 and 4.",
    "The belief network always has its HB block, which the shapes need.",
    "If model.standardise is true, frames are standardised, the cross entropy is scaled by their "
    "variance, and the dense blocks have He initialisation and narrow first posteriors.",
)
# The paper names no random start, and each of its codes decodes to one picture of a direction.
_CENTRED = {
    source: {**KNOWN_POLICIES[source], "data.start": "centre"}
    for source in ("moving-digits", "moving-mnist")
}
_IN_STEPS = "Epochs are counted as steps, for {:,} training clips."


def _exact(
    source: str, clips: int, model: PaperPDVAEConfig, *, epochs: tuple[int, int], train: TrainConfig
) -> Preset:
    """`epochs` are those of each HQA layer, and of the joint training."""
    return Preset(
        model=evolve(
            model,
            layer_steps=epochs[0] * math.ceil(clips / model.layer_batch_size),
            layer_learning_rate=4e-4,
        ),
        data=DataConfig(source=source),
        train=evolve(train, steps=epochs[1] * math.ceil(clips / train.batch_size)),
        departures=(*_UNSTATED, _IN_STEPS.format(clips)),
    )


_LONG = TrainConfig(log_every=200, validate_every=2000, checkpoint_every=2000)
_MNIST = _exact(
    "moving-mnist",
    60_000,
    PaperPDVAEConfig(
        encoder_widths=(96, 96, 192, 288, 480),
        decoder_widths=(128, 128, 256, 384, 640),
        code_size=128,
        policies=4,
        layer_batch_size=2048,
        memory=1,
        belief=256,
        state=128,
        width=1024,
        levels=2,
        res_blocks=0,
    ),
    epochs=(150, 6000),
    train=evolve(_LONG, batch_size=128, learning_rate=4e-4),
)
_KTH = _exact(
    "kth",
    # The 8 training persons make 4 passes in each of 3 outdoor scenes and 2 actions.
    192,
    PaperPDVAEConfig(
        differences=True,
        encoder_widths=(96, 96, 192, 288, 480, 960),
        decoder_widths=(96, 192, 288, 480, 768, 1536),
        code_size=256,
        policies=2,
        layer_batch_size=128,
        pseudo_label_weight=1,
        memory=3,
        belief=1024,
        state=512,
        width=2048,
        levels=2,
        res_blocks=1,
    ),
    epochs=(200, 10_000),
    train=evolve(_LONG, batch_size=128, learning_rate=2e-4),
)
_VIZDOOM = _exact(
    "vizdoom",
    10_000,
    PaperPDVAEConfig(
        encoder_widths=(96, 96, 192, 288, 480, 960),
        decoder_widths=(160, 320, 480, 800, 1280, 2560),
        code_size=512,
        policies=2,
        layer_batch_size=128,
        memory=50,
        belief=512,
        state=64,
        width=2048,
        levels=4,
        res_blocks=2,
        standardise=True,
    ),
    epochs=(200, 10_000),
    train=evolve(_LONG, batch_size=32, learning_rate=1e-4),
)
_SMALL = Preset(
    model=PaperPDVAEConfig(pairs=4, decay=True, standardise=True),
    data=DataConfig(source="moving-digits"),
    train=TrainConfig(steps=6000, batch_size=16, learning_rate=2e-3),
    departures=(
        *_UNSTATED,
        "Every network is narrow, and trains briefly, at a higher rate that falls.",
        "Each clip of a batch trains on four random pairs of frames in place of one.",
    ),
    by_source={
        **KNOWN_POLICIES,
        **_CENTRED,
        "kth": {"model.policies": 2, "model.differences": True, "model.pseudo_label_weight": 1},
    },
)

_PRESETS = {
    "": (_SMALL, "as published, small enough for a CPU"),
    "-mnist": (evolve(_MNIST, by_source=_CENTRED), "with the paper's settings for Moving MNIST"),
    "-kth": (_KTH, "with the paper's settings for KTH"),
    "-vizdoom": (
        evolve(_VIZDOOM, by_source={"vizdoom": {"data.episodes": 10_000}}),
        "with the paper's settings for VizDoom",
    ),
}


def _twin(preset: Preset) -> Preset:
    """The same networks and training, without the policy route and the Siamese term."""
    shared = {part.name: getattr(preset.model, part.name) for part in fields(PaperTDVAEConfig)}
    by_source = {
        source: {key: value for key, value in settings.items() if key.startswith("data.")}
        for source, settings in preset.by_source.items()
    }
    model = evolve(PaperTDVAEConfig(**shared), name="tdvae-paper")
    return evolve(preset, model=model, by_source=by_source)


def _presets() -> Iterator[Component]:
    for ending, (preset, summary) in _PRESETS.items():
        for name, each in (("pdvae", preset), ("tdvae", _twin(preset))):
            title = f"{'PDVAE' if name == 'pdvae' else 'TD-VAE'} {summary}"
            yield Component(kind="preset", name=f"{name}-paper{ending}", target=each, summary=title)


COMPONENTS = (
    Component(
        kind="model",
        name="pdvae-paper",
        target="seqdis.seqvae.papers.pdvae.build:build_pdvae",
        migrations={1: "seqdis.seqvae.stored.format_1:hqa"},
        config=PaperPDVAEConfig,
        summary="PDVAE with the paper's dense networks and HQA route",
    ),
    Component(
        kind="model",
        name="tdvae-paper",
        target="seqdis.seqvae.papers.pdvae.build:build_tdvae",
        config=PaperTDVAEConfig,
        summary="The same networks with no policy",
    ),
    *_presets(),
)
