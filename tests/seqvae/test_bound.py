import pytest
import torch
from attrs import evolve
from torch.distributions import Normal, kl_divergence

from seqdis.core import Batch, DataDescription
from seqdis.core.blocks import Gaussian
from seqdis.seqvae.encoders.patches import from_patches, to_patches
from seqdis.seqvae.pdvae.build import build_pdvae
from seqdis.seqvae.pdvae.config import PDVAEConfig
from seqdis.seqvae.stored.dynamics import dynamics_costs

VIDEO = DataDescription(kind="video", shape=(1, 8, 8), length=12, sequences=10)
SMALL = PDVAEConfig(features=6, memory=3, state=2, width=8, policies=3)


def normal(gaussian):
    return Normal(gaussian.mean, gaussian.log_std.exp())


def shaken(registry, description=VIDEO, **changes):
    """Layers that start at zero would hide mistakes."""
    model = build_pdvae(evolve(SMALL, **changes), description, registry).eval()
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    return model


def test_the_terms_of_two_levels_match_the_equations(installed, monkeypatch):
    # With all noise fixed at one deviation, the samples can be retraced.
    monkeypatch.setattr(Gaussian, "sample", lambda self, t=1: self.mean + t * self.log_std.exp())
    model = shaken(installed, levels=2, context=2, rollout=1)
    x, code = torch.rand(1, 3, 1, 8, 8), torch.randn(16)
    top, low = model.hierarchy.levels
    encoded = model.encoder(x[:, :2])
    b1, b2 = model.memory(encoded).unbind(1)
    condition = code + model.jump_codes[0]

    def both(belief):
        upper = top.believe(belief, None)
        return upper, low.believe(belief, upper.sample())

    def joined(levels):
        return torch.cat([level.sample() for level in levels], 1)

    def bce(z, frame):
        p = model.decoder(z).sigmoid()
        return -(frame * p.log() + (1 - frame) * (1 - p).log()).sum()

    def transition(earlier, above=None):
        upper = top.predict(earlier, earlier[:, :2], None, condition)
        above = upper.sample() if above is None else above
        return upper, low.predict(earlier, earlier[:, 2:], above, condition)

    p2 = both(b2)
    z2 = joined(p2)
    q_top = top.smooth(b1, p_top := top.believe(b1, None), z2, None, condition)
    q_low = low.smooth(b1, p_low := low.believe(b1, q_top.sample()), z2, q_top.sample(), condition)
    predicted = transition(joined([q_top, q_low]), p2[0].sample())
    siamese = 0
    for (upper, lower), frame in zip((both(b1), p2), encoded.unbind(1), strict=True):
        siamese += kl_divergence(normal(upper), normal(top.believe(frame, None))).sum()
        siamese += kl_divergence(normal(lower), normal(low.believe(frame, upper.sample()))).sum()
    expected = {
        "reconstruction": (bce(joined(both(b1)), x[:, 0]) + bce(z2, x[:, 1])) / 2,
        "smoothing": sum(
            kl_divergence(normal(q), normal(p)).sum() for q, p in ((q_top, p_top), (q_low, p_low))
        ),
        "transition": sum(
            (normal(b).log_prob(b.sample()) - normal(t).log_prob(b.sample())).sum()
            for b, t in zip(p2, predicted, strict=True)
        ),
        "siamese": siamese / 2,
        "rollout": bce(joined(transition(z2)), x[:, 2]),
    }
    terms = model.bound(Batch.of(x), code.expand(1, 3, 16)).terms
    torch.testing.assert_close(terms, expected, rtol=1e-4, atol=1e-3)


def test_costs_under_all_codes_at_once_match_each_alone(installed):
    model, batch = shaken(installed, levels=2), Batch.of(torch.rand(2, 9, 1, 8, 8))
    codes = model.route.codes()
    alone = torch.cat([dynamics_costs(model, batch, code[None]) for code in codes], -1)
    torch.testing.assert_close(dynamics_costs(model, batch, codes), alone, rtol=1e-4, atol=1e-3)
    assert (alone[:, 1:] > 0).all() and not alone[:, 0].any()


@pytest.mark.parametrize("real", [3, 7])
def test_padding_affects_neither_loss_nor_costs(installed, real):
    model, x = shaken(installed), torch.rand(2, 12, 1, 8, 8)
    mask = (torch.arange(12) < real).expand(2, 12)[..., None, None, None]
    batch = evolve(Batch.of(x), mask=mask, lengths=torch.full((2,), real))
    totals = []
    for values in (x, x * mask):
        torch.manual_seed(1)
        totals.append(model.loss(evolve(batch, values=values)).total)
    torch.testing.assert_close(*totals)
    costs = dynamics_costs(model, batch, model.route.codes())
    unpadded = dynamics_costs(model, Batch.of(x[:, :real]), model.route.codes())
    torch.testing.assert_close(costs[:, :real], unpadded, rtol=1e-3, atol=1e-3)
    assert not costs[:, real:].any()


def test_jumps_are_drawn_evenly_from_those_that_fit(installed):
    model = shaken(installed, context=5, max_jump=3)
    steps = torch.arange(5).expand(3000, 5)
    earlier, _, codes = model._earlier_steps(steps, steps >= 0)
    jumps = steps[:, 1:] - earlier
    assert torch.equal(codes, model.jump_codes[jumps - 1])
    for column, most in zip(jumps.T, (1, 2, 3, 3), strict=True):
        shares = column.bincount()[1:] / 3000
        assert shares.tolist() == pytest.approx([1 / most] * most, abs=0.04)


def test_a_model_of_wrapping_frames_has_no_favourite_place(installed):
    model, x = shaken(installed, evolve(VIDEO, wraps=True)), torch.rand(1, 4, 1, 8, 8)
    codes = model.route.codes()
    costs = [dynamics_costs(model, Batch.of(x.roll(shift, -1)), codes) for shift in (0, 2)]
    torch.testing.assert_close(*costs, rtol=1e-4, atol=1e-3)


def test_patches_are_pixel_unshuffle_and_survive_odd_sizes():
    x = torch.rand(2, 3, 8, 12)
    assert torch.equal(to_patches(x, 4), torch.nn.functional.pixel_unshuffle(x, 4))
    assert torch.equal(from_patches(to_patches(x, 5), 5, 8, 12), x)
