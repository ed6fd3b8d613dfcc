"""Families of signals (T, C) whose states lie in a stochastic process, and not in a waveform."""

import numpy as np
from scipy.linalg import expm
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter
from state_families import levels, waveforms
from state_schedules import Draw

from seqdis.core.data.sequences import Array


def gaussians(draw: Draw) -> Array:
    """The emissions of a plain HMM: a mean and a spread for each state, and no memory."""
    spread = draw.log(0.15, 0.9) * np.exp(draw.pick(0, 0.4) * draw.by_state(1))[draw.labels]
    noise = draw.random.normal(size=(draw.steps, draw.channels))
    return draw.by_state(draw.channels)[draw.labels] + spread * draw.channels**0.3 * noise


def symbols(draw: Draw) -> Array:
    """A Markov chain of one-hot symbols, as of text, bases or log events."""
    random, draw.channels = draw.random, int(draw.log(2, 20))
    contexts, said = draw.pick(1, draw.channels), [0]
    chances = random.dirichlet(np.full(draw.channels, draw.log(0.15, 2)), (draw.count, contexts))
    ends = chances.cumsum(-1)[..., :-1]
    for state, chance in zip(draw.labels, random.random(draw.steps), strict=True):
        said.append(int(ends[state, said[-1] % contexts].searchsorted(chance)))
    return np.eye(draw.channels)[said[1:]]


def counts(draw: Draw) -> Array:
    """Poisson counts, sparse or bursty, as of spikes or an activity monitor."""
    rates = draw.log(0.05, 3) * np.exp(draw.log(0.6, 1.5) * draw.by_state(draw.channels))
    bursts = np.exp(draw.pick(0, 0.7) * draw.smooth_noise(draw.log(0.5, 8)))
    return draw.random.poisson(rates[draw.labels] * bursts).astype(float)


def correlations(draw: Draw) -> Array:
    """Channels of one size and colour, of which the state sets only how they go together."""
    draw.channels = int(np.clip(draw.channels, 2, 12))
    mixing = draw.by_state(draw.channels, draw.channels) ** 3
    mixing /= np.linalg.norm(mixing, axis=1, keepdims=True)
    sources = draw.smooth_noise(draw.log(0.3, draw.bout / 30))
    values = np.einsum("tc,tcd->td", sources, mixing[draw.labels])
    return values + draw.log(0.05, 0.4) * draw.random.normal(size=values.shape)


def trends(draw: Draw) -> Array:
    """A store that fills, rests or drains. The state is the slope."""
    slopes = np.argsort(draw.by_state(draw.channels), 0)[draw.labels]
    slopes = (slopes - slopes.mean(0)) * np.exp(0.15 * draw.by_bout(1))
    keep = np.exp(-1 / (draw.bout * draw.log(2, 30)))
    values = lfilter([1], [1, -keep], slopes + draw.log(0.05, 0.5) * draw.smooth_noise(2), 0)
    return values + draw.log(0.001, 0.03) * values.std() * draw.random.normal(size=values.shape)


def diffusions(draw: Draw) -> Array:
    """A random walk whose step size is the state, as of a price or a particle."""
    rank = draw.random.permutation(draw.count)[draw.labels, None] / max(2, draw.count - 1)
    steps = draw.random.standard_t(draw.pick(4, 99), (draw.steps, draw.channels))
    return np.cumsum(np.exp(draw.log(1.4, 3.5) * rank) * steps, 0)


def seasons(draw: Draw) -> Array:
    """Levels under a daily or seasonal cycle, which is no state."""
    period, wave = draw.log(12, min(3 * draw.bout, draw.steps / 10)), waveforms(draw, 1)[0]
    cycle = wave[(np.arange(draw.steps) / period % 1 * len(wave)).astype(int)]
    weather = draw.log(0.1, 0.4) * draw.smooth_noise(draw.log(1, draw.bout / 3))
    return draw.log(0.5, 2) * cycle + levels(draw) + weather


def spectra(draw: Draw) -> Array:
    """A spectrogram of three sources that swell and fade. The state sets their timbres."""
    draw.channels = int(draw.log(10, 32))
    timbres = np.exp(3 * gaussian_filter1d(draw.by_state(3, draw.channels), 1.5, axis=2))
    sizes = np.exp(draw.log(0.3, 1) * draw.smooth_noise(draw.log(1, draw.bout / 4))[:, :4])
    power = np.einsum("ts,tsc->tc", sizes[:, :3] * sizes[:, 3:], timbres[draw.labels])
    power *= draw.random.gamma(2, size=power.shape)
    return np.log(power) if draw.chance(0.7) else power


def distractors(draw: Draw) -> Array:
    """Levels in two channels, among many more that wander and tell nothing."""
    draw.channels = 2
    own = levels(draw) + draw.log(0.1, 0.4) * draw.smooth_noise(1)
    draw.channels = int(draw.log(5, 24))
    return np.c_[own, draw.smooth_noise(draw.log(2, draw.bout))[:, 2:]]


def rotations(draw: Draw) -> Array:
    """A switching linear dynamical system, seen through a fixed projection."""
    random, draw.channels = draw.random, max(2, draw.channels)
    laws = [0.985 * expm((own - own.T) * draw.log(0.05, 0.4)) for own in draw.by_state(3, 3)]
    path = [np.zeros(3)]
    for state, noise in zip(draw.labels, random.normal(size=(draw.steps, 3)), strict=True):
        path.append(laws[state] @ path[-1] + 0.1 * noise)
    values = np.array(path[1:]) @ random.normal(size=(3, draw.channels))
    return values + draw.log(0.01, 0.15) * random.normal(size=values.shape)


PROCESSES = (
    *(gaussians, symbols, counts, correlations, trends),
    *(diffusions, seasons, spectra, distractors, rotations),
)
