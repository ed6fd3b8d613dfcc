"""Forecast error in dB, against persistence, mean and ridge regression baselines."""

import numpy as np
from attrs import evolve

from seqdis.core import Evaluation, Findings, Model, Run
from seqdis.seqvae.metrics.contexts import context_clips
from seqdis.seqvae.metrics.distances import in_model_units, psnr, squared_error
from seqdis.seqvae.metrics.matching import segmentation

_MIN_GAIN_DB = 0.5


def measure(evaluation: Evaluation) -> Findings:
    """Each step is generated under the policy that the real step is found to follow."""
    if (contexts := evaluation.shared(context_clips)) is None:
        return Findings()
    clips, context = contexts.clips, contexts.context
    segments = evaluation.shared(segmentation)
    policy = None if segments is None else segments.policy[contexts.rows[:, context:]]
    run, real = evaluation.run, in_model_units(evaluation, clips)
    # Inputs are copied, and not forecast.
    own = run.description.outputs if run.description.inputs else slice(None)
    real = real[:, :, own]
    future = real[:, context:]
    horizon = future.shape[1]

    def accuracy(model: Model) -> float:
        assert isinstance(run, Run)
        generated = evolve(run, model=model).generate(
            clips, policy=policy, length=horizon, context=context, temperature=0
        )
        return psnr(squared_error(in_model_units(evaluation, generated)[:, :, own], future))

    ours, linear = accuracy(run.model), getattr(run.model, "linear_baseline", lambda: None)()
    over_last = ours - psnr(squared_error(real[:, context - 1 : context], future))
    over_constant = ours - psnr(
        squared_error(np.ma.masked_invalid(real).mean((0, 1)).filled(0), future)
    )
    return Findings(
        metrics={
            **({"forecast_psnr": ours} if clips.kind == "video" else {}),
            "forecast_gain_over_last": over_last,
            "forecast_gain_over_constant": over_constant,
            **({"forecast_gain_over_linear": ours - accuracy(linear)} if linear else {}),
        },
        details={"forecast_context": context, "forecast_horizon": horizon},
    )


def describe(found: Findings) -> Findings:
    metrics, details = found.metrics, found.details
    if "forecast_horizon" not in details:
        return Findings()
    step = "frame" if "forecast_psnr" in metrics else "step"
    gain = metrics["forecast_gain_over_last"]
    linear = metrics.get("forecast_gain_over_linear")
    sentence = (
        f"Given {details['forecast_context']} {step}s, it predicts the next "
        f"{details['forecast_horizon']} with an error {_compared(gain)} that of repeating the last "
        "one" + ("." if linear is None else f", and {_compared(linear)} that of ridge regression.")
    )
    warning = (
        f"The roll-outs are no better than a constant: the last {step} or the average {step} "
        "predicts about as well. Train for longer, or check that the sequences change predictably."
    )
    poor = min(gain, metrics["forecast_gain_over_constant"]) < _MIN_GAIN_DB
    return Findings(summary=(sentence,), warnings=(warning,) if poor else ())


def _compared(gain: float) -> str:
    return f"{abs(gain):.1f} dB {'below' if gain > 0 else 'above'}"
