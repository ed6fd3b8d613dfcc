"""The built-in frame and sequence encoders."""

from seqdis.core import Component

COMPONENTS = (
    Component(
        kind="encoder",
        name="patch",
        target="seqdis.seqvae.encoders.patch:PatchEncoder",
        summary="Linear features of square patches, less the static background",
    ),
    Component(
        kind="encoder",
        name="dense",
        target="seqdis.seqvae.encoders.dense:DenseEncoder",
        summary="Linear features of each step of a series",
    ),
    Component(
        kind="sequence-encoder",
        name="ladder",
        target="seqdis.seqvae.encoders.ladder:LadderSequenceEncoder",
        summary="FAVAE's time-convolution ladder",
    ),
)
