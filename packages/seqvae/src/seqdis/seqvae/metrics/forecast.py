"""Roll-outs against what really followed."""

import numpy as np

from seqdis.core import Evaluation, Findings
from seqdis.seqvae.metrics.distances import in_model_units, psnr, squared_error
from seqdis.seqvae.metrics.matching import segmentation
from seqdis.seqvae.metrics.openings import openings

_LEAST_GAIN_DB = 0.5


def measure(evaluation: Evaluation) -> Findings:
    """Each step is generated under the policy that the real step is found to follow."""
    if (opened := evaluation.shared(openings)) is None:
        return Findings()
    clips, context = opened.clips, opened.context
    segments = evaluation.shared(segmentation)
    policy = None if segments is None else segments.policy[opened.rows[:, context:]]
    real = in_model_units(evaluation, clips)
    future = real[:, context:]
    horizon = future.shape[1]
    generated = evaluation.run.generate(
        clips, policy=policy, length=horizon, context=context, temperature=0
    )
    ours = psnr(squared_error(in_model_units(evaluation, generated), future))
    over_last = ours - psnr(squared_error(real[:, context - 1 : context], future))
    over_constant = ours - psnr(
        squared_error(np.ma.masked_invalid(real).mean((0, 1)).filled(0), future)
    )
    return Findings(
        metrics={
            **({"forecast_psnr": ours} if clips.kind == "video" else {}),
            "forecast_gain_over_last": over_last,
            "forecast_gain_over_constant": over_constant,
        },
        details={"forecast_context": context, "forecast_horizon": horizon},
    )


def describe(found: Findings) -> Findings:
    metrics, details = found.metrics, found.details
    if "forecast_horizon" not in details:
        return Findings()
    step = "frame" if "forecast_psnr" in metrics else "step"
    gain = metrics["forecast_gain_over_last"]
    sentence = (
        f"Given {details['forecast_context']} {step}s, it predicts the next "
        f"{details['forecast_horizon']} with an error {abs(gain):.1f} dB "
        f"{'below' if gain > 0 else 'above'} that of repeating the last one."
    )
    warning = (
        f"The roll-outs are no better than a constant: the last {step} or the average {step} "
        "predicts about as well. Train for longer, or check that the sequences change predictably."
    )
    poor = min(gain, metrics["forecast_gain_over_constant"]) < _LEAST_GAIN_DB
    return Findings(summary=(sentence,), warnings=(warning,) if poor else ())
