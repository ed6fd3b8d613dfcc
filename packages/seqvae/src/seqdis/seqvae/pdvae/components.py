"""The PDVAE model and its presets."""

from attrs import evolve

from seqdis.core import Component, DataConfig, Preset, TrainConfig
from seqdis.seqvae.papers.pdvae.components import KNOWN_POLICIES
from seqdis.seqvae.papers.tdvae.components import DEPARTURES, SERIES, VIDEO
from seqdis.seqvae.pdvae.config import PDVAEConfig, QuantisedPDVAEConfig

_KTH = {**KNOWN_POLICIES["kth"], "model.ignore": "direction"}

_PDVAE = Preset(
    model=PDVAEConfig(transition="sampled", styles=6),
    data=DataConfig(source="moving-digits"),
    train=TrainConfig(steps=1200, batch_size=8, learning_rate=5e-3),
    departures=(
        *DEPARTURES,
        "Policies are discovered first, by a search and a ranking, in place of the HQA stack.",
        "They can change within a sequence, and the generator trains on them as on labels.",
        "Each bout has a continuous style beside its policy.",
        "There is one level of state, and the Siamese term is weighted by 0.1.",
        "A transition that samples replaces TD-VAE, and with it all the above but discovery and "
        "style. For video it is a conditional VAE that warps the last frame.",
    ),
    by_kind={"video": VIDEO, "series": SERIES},
    on_gpu={"model.resolution": 128},
    by_source={
        **KNOWN_POLICIES,
        "kth": _KTH,
        # The first run that anybody makes should be short.
        "moving-digits": {"model.policies": 4, "train.steps": 175},
        "moving-mnist": {"model.policies": 4, "train.steps": 400},
    },
)

_LARGE = evolve(
    _PDVAE,
    model=PDVAEConfig(
        features=48,
        state=16,
        width=128,
        rollout=12,
        transition="sampled",
        transition_width=256,
        styles=6,
    ),
    train=evolve(_PDVAE.train, steps=4000),
    by_kind={"video": VIDEO, "series": {**SERIES, "model.width": 256}},
    by_source={**KNOWN_POLICIES, "kth": _KTH},
    on_gpu={"model.resolution": 192},
)

_QUANTISED = Preset(
    model=QuantisedPDVAEConfig(),
    data=_PDVAE.data,
    train=evolve(_PDVAE.train, steps=2000),
    departures=(
        *DEPARTURES,
        "There is one level of state, and the Siamese term is weighted by 0.1.",
    ),
    by_kind={"video": VIDEO, "series": {**SERIES, "model.sequence_encoder": "ladder"}},
    by_source=KNOWN_POLICIES,
)

COMPONENTS = (
    Component(
        kind="model",
        name="pdvae",
        target="seqdis.seqvae.pdvae.build:build_pdvae",
        config=PDVAEConfig,
        finder="seqdis.seqvae.pdvae.finder:build_alone",
        migrations={1: "seqdis.seqvae.stored.format_1:pdvae"},
        summary="Finds K policies, and generates under any of them",
    ),
    Component(
        kind="model",
        name="pdvae-hqa",
        target="seqdis.seqvae.pdvae.build:build_quantised_pdvae",
        config=QuantisedPDVAEConfig,
        migrations={1: "seqdis.seqvae.stored.format_1:quantised_pdvae"},
        summary="The same networks, with the paper's quantised route to a policy",
    ),
    Component(kind="preset", name="pdvae", target=_PDVAE, summary="The default: minutes on a CPU"),
    Component(kind="preset", name="pdvae-large", target=_LARGE, summary="Wider, longer, sharper"),
    Component(
        kind="preset",
        name="pdvae-hqa",
        target=_QUANTISED,
        summary="The default, with the HQA route",
    ),
)
