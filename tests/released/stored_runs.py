"""Tiny runs as releases wrote them. Run it to store those of `RUNS` that are not there yet."""

import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from attrs import evolve
from scenes import DOWN, LEFT, RIGHT, switching
from toys import drifting_blobs, interrupt_at, shrunk

from seqdis.core import (
    EncodesFactors,
    InfersPolicies,
    Registry,
    RollsOut,
    SegmentsPolicies,
    Sequences,
    train,
)
from seqdis.core.storage.folder import RunFolder

FOLDER = Path(__file__).with_name("format-1")
UNFINISHED = FOLDER / "unfinished"
CLIPS, LABELS = drifting_blobs(10, 5, (6, 6))
DATA = {
    "video": Sequences.from_array((CLIPS / 255).astype(np.float32), LABELS),
    "series": Sequences.from_array(CLIPS[:, :, ::3, 2].astype(np.float32), LABELS),
}
RUNS = [
    *((name, kind) for name in ("pdvae", "favae") for kind in DATA),
    *((name, "series") for name in ("favae-paper", "time-conv-ae", "beta-vae", "fhvae")),
    *((name, "video") for name in ("tdvae", "pdvae-hqa", "pdvae-paper", "tdvae-paper", "hqa")),
    *((name, "video") for name in ("mocogan", "mocogan-unlabelled")),
]
# Runs whose policies were discovered. Those of `RUNS` named pdvae have a scout.
_STATES = np.repeat([0, 1, 2, 0, 2, 1], [40, 50, 35, 45, 30, 40])
_RHYTHMS = np.sin(np.array([0.1, 0.7, 2.0])[_STATES].cumsum())[:, None] + _STATES[:, None] % 2
_BEND = np.sin(np.arange(240)[:, None] / [7, 11.3, 3.1]).astype(np.float32)
_POINTS = np.c_[_BEND[:, :2] + np.array([3, 0]), _BEND[:, 2], np.zeros(240)]
_STYLES = np.random.default_rng(0).uniform([0.4, 0.5, 0], [0.9, 2, 6], (60, 3)).T[..., None]
_WAVES = (_STYLES[1] * np.sin(_STYLES[0] * np.arange(32) + _STYLES[2]))[..., None]
DISCOVERED = {
    "styled": {"data": _WAVES},
    "look-alikes": {"data": [_RHYTHMS]},
    "tiles": {
        "data": pl.DataFrame(_POINTS, ["nose_x", "nose_y", "tail_x", "tail_y"]),
        "generator": False,
        "settings": {"data.align": ["nose", "tail"]},
    },
    "motion": {"data": DATA["video"], "generator": False},
    "camera": {"data": switching([LEFT, RIGHT, DOWN], 6)[0][:, :12]},
    # Enough steps for the segmenter to be used.
    "followed": {
        "data": np.float32(drifting_blobs(8, 10, (24, 24))[0] / 255),
        "follow": True,
        "steps": 150,
    },
}
# Factors with a template and a length, and with kinds.
FACTORED = {
    "template": [
        size * np.exp(-np.square(np.linspace(0, 9, 20 + int(extra)) - 7 * place))[:, None]
        for place, size, extra in _STYLES[..., 0].T
    ],
    "kinds": _WAVES[:, 25:] ** 3,
}
# Every kind of edit, and a generator that samples.
REFINED = {
    "merge": [(0, 1)],
    "split": [2],
    "examples": {"start": [5, 130, 45, 205], "end": [35, 160, 85, 235], "name": list("aabb")},
}


def outputs(run):
    """Return all that the run makes of its held-out data, with no noise."""
    model, found = run.model, {"held_out": run.read().values}
    if isinstance(model, InfersPolicies):
        found["probability"] = run.encode().probability
    if any(run.style_names):
        found["style"] = run.encode().mean
    if isinstance(model, SegmentsPolicies):
        found["step_probability"] = run.segment().probability
    if isinstance(model, EncodesFactors):
        found["mean"] = run.encode().mean
    if not run.generator:
        return found
    if isinstance(model, RollsOut):
        policy = "0:2,1:1" if isinstance(model, InfersPolicies) else None
        found["generated"] = run.generate(policy=policy, length=3, context=2, temperature=0).values
    else:
        found["reconstructed"] = run.reconstruct().values
    return found


def check_outputs(run):
    found = outputs(run)
    with np.load(run.path / "expected.npz") as expected:
        for name in expected:
            np.testing.assert_allclose(found[name], expected[name], rtol=1e-3, atol=1e-3)


def store(preset, kind, out, **options):
    settings = shrunk(preset) | {"train.batch_size": 4, "train.checkpoint_every": 2}
    return train(
        preset, data=DATA[kind], out=out, steps=4, device="cpu", settings=settings, **options
    )


if __name__ == "__main__":
    for preset, kind in RUNS:
        out = FOLDER / f"{preset}-{kind}"
        if not out.exists() and Registry.installed().find("preset", preset):
            np.savez(out / "expected.npz", **outputs(store(preset, kind, out)))
            (out / "resume.safetensors").unlink()
    for name, options in DISCOVERED.items():
        if not (out := FOLDER / f"discovered-{name}").exists():
            options = options | {"settings": shrunk("pdvae") | options.get("settings", {})}
            run = train(policies=3, out=out, device="cpu", **{"steps": 4} | options)
            np.savez(out / "expected.npz", **outputs(run))
            (out / "resume.safetensors").unlink()
    for name, data in FACTORED.items():
        if not (out := FOLDER / f"factored-{name}").exists():
            run = train("favae", data=data, out=out, steps=100, settings=shrunk("favae"))
            np.savez(out / "expected.npz", **outputs(run))
            (out / "resume.safetensors").unlink()
    if not (out := FOLDER / "refined-taught").exists():
        whole = train(
            data=[_RHYTHMS], policies=3, out=FOLDER / "whole", steps=4, settings=shrunk("pdvae")
        )
        np.savez(out / "expected.npz", **outputs(whole.refine(out=out, **REFINED)))
        (out / "resume.safetensors").unlink()
        shutil.rmtree(whole.path)
        manifest = RunFolder(out).read_manifest()
        placeless = evolve(manifest.refinements[0], run="whole")
        RunFolder(out).write_manifest(evolve(manifest, refinements=(placeless,)))
    if not UNFINISHED.exists():
        with suppress(KeyboardInterrupt):
            store("tdvae", "series", UNFINISHED, progress=interrupt_at("train", 3))
        whole = store("tdvae", "series", FOLDER / "whole")
        np.savez(UNFINISHED / "expected.npz", **outputs(whole))
        shutil.rmtree(whole.path)
