"""Sound files, through libsndfile: slow ones as their samples, others as a log-mel spectrogram."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import soundfile
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import periodogram

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.sequences import Array
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.signals import TIME

_FASTEST_WAVEFORM_HZ = 4000
_FRAME_RATE = 100
_WINDOW_SECONDS = 0.025
# The bands lie at the same frequencies whatever the sampling rate: 39 fit below 8 kHz.
_MELS_PER_BAND = 70
# About the quantisation noise of 16 bits, per Hz.
_SILENCE = 1e-14
_SAMPLES_PER_CHUNK = 2**20
# A recorder that streams leaves a size of about this or more in the header.
_UNKNOWN_SIZE = 0x7FFF0000


def sound_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    with path.open("rb") as file, soundfile.SoundFile(file) as sound:
        # libsndfile reads what there is of a cut-off file, and only its log tells.
        sizes = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", sound.extra_info, re.M)
        if sizes and int(sizes[2]) < int(sizes[1]) < _UNKNOWN_SIZE:
            raise InputError(f"{path} is cut off after {sizes[2]} of {sizes[1]} bytes of sound.")
        fast = sound.samplerate > _FASTEST_WAVEFORM_HZ
        return {"sound": (_spectrogram if fast else _waveform)(sound, str(path))}


def _waveform(sound: soundfile.SoundFile, origin: str) -> Cells:
    check_size(origin, rows=sound.frames, columns=sound.channels)
    samples = sound.read(sound.frames, always_2d=True)
    columns = {TIME: np.arange(len(samples)) / sound.samplerate}
    columns |= {f"channel_{number}": own for number, own in enumerate(samples.T)}
    return Cells.typed(pl.DataFrame(columns), origin)


def _spectrogram(sound: soundfile.SoundFile, origin: str) -> Cells:
    rate = sound.samplerate
    window = round(_WINDOW_SECONDS * rate)
    centres, filters = _mel_filters(np.fft.rfftfreq(window, 1 / rate), rate / 2)
    check_size(origin, rows=sound.frames * _FRAME_RATE // rate, columns=len(centres))
    # Whole seconds because only they hold a whole number of both samples and frames.
    seconds = max(1, _SAMPLES_PER_CHUNK // (rate * sound.channels))
    starts = np.arange(seconds * _FRAME_RATE) * rate // _FRAME_RATE
    samples = sound.read(window, always_2d=True)
    if len(samples) < window:
        raise InputError(f"{origin} is shorter than the {_WINDOW_SECONDS} s of one spectrum.")
    power = []
    while len(samples) >= window:
        samples = np.concatenate([samples, sound.read(seconds * rate, always_2d=True)])
        windows = sliding_window_view(samples, window, axis=0)
        _, density = periodogram(windows[starts[starts < len(windows)]], rate, "hann")
        power.append(density.mean(1) @ filters)
        samples = samples[seconds * rate :]
    decibels = 10 * np.log10(np.concatenate(power) + _SILENCE)
    columns = {TIME: np.arange(len(decibels)) / _FRAME_RATE}
    columns |= {f"mel_{hz:.0f}Hz": own for hz, own in zip(centres, decibels.T, strict=True)}
    return Cells.typed(pl.DataFrame(columns), origin).noting(
        f"Sound at {rate:,} Hz is read as a log-mel spectrogram: {len(centres)} bands in dB, "
        f"{_FRAME_RATE} times a second."
    )


def _mel_filters(frequencies: Array, highest: float) -> tuple[Array, Array]:
    """Return the centres (B,) in Hz, and triangular filters (F, B) that each sum to 1."""
    mels = np.arange(0, 2595 * np.log10(1 + highest / 700), _MELS_PER_BAND)
    edges = 700 * (10 ** (mels / 2595) - 1)
    triangles = [np.interp(frequencies, own, [0, 1, 0]) for own in sliding_window_view(edges, 3)]
    filters = np.stack(triangles, 1)
    return edges[1:-1], filters / filters.sum(0)
