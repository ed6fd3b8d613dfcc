"""The presets against Tables 2 to 5 of the PDVAE paper. Sizes are counted here from the tables."""

from typing import NamedTuple

import numpy as np
import pytest
import torch

from seqdis.core import DataDescription, Sequences
from seqdis.core.building import build_model
from seqdis.core.config.resolve import resolve
from seqdis.seqvae.papers.hqa.model import find_compressor
from seqdis.seqvae.papers.pdvae.networks import DoublingConv


class Column(NamedTuple):
    side: int
    colours: int
    planes: int
    d_e: list
    d_d: list
    d_pi: int
    policies: int
    c_h: int
    d_b: int
    d_z: int
    h: int
    n_h: int
    res_blocks: int
    batches: tuple
    rate: float


# fmt: off
TABLES = {
    "mnist": Column(32, 1, 20, [96, 96, 192, 288, 480], [128, 128, 256, 384, 640], 128, 4,
                    1, 256, 128, 1024, 2, 0, (2048, 128), 4e-4),
    "kth": Column(64, 1, 19, [96, 96, 192, 288, 480, 960], [96, 192, 288, 480, 768, 1536], 256, 2,
                  3, 1024, 512, 2048, 2, 1, (128, 128), 2e-4),
    "vizdoom": Column(64, 3, 20, [96, 96, 192, 288, 480, 960], [160, 320, 480, 800, 1280, 2560],
                      512, 2, 50, 512, 64, 2048, 4, 2, (128, 32), 1e-4),
}
# fmt: on
every_column = pytest.mark.parametrize(("name", "table"), TABLES.items(), ids=TABLES)


def built(preset, table, registry):
    clips = np.zeros((2, 20, table.side, table.side, table.colours), np.uint8)
    description = DataDescription.of(Sequences.from_array(clips))
    config = resolve({"preset": preset}, registry, "video")
    with torch.device("meta"):
        return build_model(config, description, registry), config


def size(*modules):
    return sum(each.numel() for module in modules for each in module.parameters())


def linear(inputs, outputs):
    return (inputs + 1) * outputs


def conv(inputs, outputs):
    return linear(9 * inputs, outputs)


def hb_block(a, b, c):
    return 2 * linear(a, b) + linear(b, c)


def d_block(a, b, c):
    return 2 * linear(a, b) + 2 * linear(b, c)


def hierarchy_size(t, d_pi):
    states, total = t.n_h * t.d_z, 0
    for above in [0] + [t.d_z] * (t.n_h - 1):
        inputs = t.d_b, states + d_pi, t.d_b + states + d_pi
        total += sum(d_block(each + above, t.h, t.d_z) for each in inputs)
    return total


@every_column
def test_the_stack_is_that_of_tables_2_and_4(name, table, installed):
    t = table
    stack = find_compressor(built(f"pdvae-paper-{name}", t, installed)[0]).stack
    assert len(stack) == len(t.d_e)
    x = torch.empty(2, t.planes, t.side, t.side, device="meta")
    for level, (layer, d_e, d_d) in enumerate(zip(stack, t.d_e, t.d_d, strict=True)):
        below, codes = x.shape[1], t.policies if layer is stack[-1] else 256
        encoder = conv(below, d_e // 2) + conv(d_e // 2, d_e) + linear(d_e, t.d_pi)
        decoder = conv(t.d_pi, d_d) + conv(d_d, d_d // 2) + conv(d_d // 2, below)
        assert size(layer) == encoder + codes * t.d_pi + decoder
        x = layer.encode(x)
        assert x.shape == (2, t.d_pi, t.side >> level + 1, t.side >> level + 1)
    assert x.shape[2:] == (1, 1)


@every_column
def test_the_networks_are_those_of_tables_3_and_5(name, table, installed):
    t, d_x = table, table.side**2
    memory = conv(t.colours + t.c_h, 4 * t.c_h) + conv(t.c_h + t.colours, 4 * t.colours)
    belief = memory + hb_block(t.colours * d_x, 2 * t.h, t.d_b)
    res_block = conv(t.d_b, t.d_b // 2) + linear(t.d_b // 2, t.d_b)
    decoder = hb_block(t.n_h * t.d_z, t.h, d_x // 4) + conv(1, t.d_b) + t.res_blocks * res_block
    decoder += conv(t.d_b, t.d_b // 2) + conv(t.d_b // 2, t.colours)
    pdvae, twin = (built(f"{kind}-paper-{name}", t, installed)[0] for kind in ("pdvae", "tdvae"))
    assert size(pdvae) - size(pdvae.route) == belief + hierarchy_size(t, t.d_pi) + decoder
    assert size(twin) == belief + hierarchy_size(t, 0) + decoder


@every_column
def test_the_stages_have_the_tables_batches_and_rates(name, table, installed):
    model, config = built(f"pdvae-paper-{name}", table, installed)
    find_compressor(model).borrowed = torch.tensor(0)
    *layers, joint = model.stages(config.train)
    assert [stage.batch_size for stage in layers] == [table.batches[0]] * len(table.d_e)
    assert (joint.batch_size, joint.window) == (table.batches[1], 20)
    rates = [stage.objectives[0].learning_rate(torch.tensor(0.5)) for stage in (*layers, joint)]
    assert rates == pytest.approx([4e-4] * len(layers) + [table.rate])
    assert config.model.siamese_weight == 1
    assert bool(config.model.pseudo_label_weight) == (name == "kth")


def test_the_decoders_doubling_is_nearest_neighbours_and_then_a_convolution():
    doubling, x = DoublingConv(3, 2), torch.randn(2, 3, 5, 4)
    doubled = x.repeat_interleave(2, 2).repeat_interleave(2, 3)
    expected = torch.conv2d(doubled, doubling.weight, doubling.bias, padding=1)
    torch.testing.assert_close(doubling(x), expected)
