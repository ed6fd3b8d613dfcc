"""The metrics that a smear fails."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from toys import shrunk

from seqdis.core import train
from seqdis.seqvae.metrics.realism import (
    amount_of_motion,
    band_powers,
    discriminative_accuracy,
    moving_detail,
)


def tones(seed):
    random = np.random.default_rng(seed)
    phase = random.uniform(0, 7, (64, 1, 2)) + np.arange(128)[:, None]
    return np.sin(phase) + 0.2 * random.normal(size=phase.shape)


def squares(seed):
    frames = np.zeros((48, 12, 16, 32), np.float32)
    for clip, (row, column) in zip(
        frames, np.random.default_rng(seed).integers(0, 12, (48, 2)), strict=True
    ):
        for step, frame in enumerate(clip):
            frame[row : row + 4, column + step : column + step + 4] = 1
    return frames


@pytest.mark.parametrize(("make", "describe"), [(tones, band_powers), (squares, moving_detail)])
def test_a_smear_is_told_from_real_data_and_a_second_sample_is_not(make, describe):
    real = describe(make(0))
    assert discriminative_accuracy(real, describe(gaussian_filter1d(make(1), 1.5, axis=1))) > 0.95
    assert discriminative_accuracy(real, describe(make(1))) < 0.65


def test_motion_is_the_root_mean_squared_step_of_what_was_seen():
    ramps = np.arange(10.0)[None, :, None] * np.array([1, 3])[:, None, None]
    ramps[0, 4] = np.nan
    assert amount_of_motion(ramps) == pytest.approx(2)


def test_roll_outs_of_an_untrained_model_get_a_warning(tmp_path):
    settings = shrunk("pdvae") | {"model.transition": "gaussian"}
    run = train(data=tones(0), policies=2, steps=2, out=tmp_path, settings=settings)
    findings = run.evaluate(tones(1))
    assert findings.metrics["told_from_real"] > 0.9 > findings.metrics["told_from_real_baseline"]
    assert any("not lifelike" in warning for warning in findings.warnings)
