"""Tiny runs as releases wrote them, and what those releases made of them.

Run it with a release's code, to add what that release writes to the folder of its format.
"""

import json
import os
import shutil
from contextlib import suppress
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import numpy as np
import polars as pl
import torch
from attrs import evolve
from scenes import DOWN, LEFT, RIGHT, switching
from toys import drifting_blobs, interrupt_at, shrunk

from seqdis.cli.conclusion import conclude
from seqdis.core import (
    EncodesFactors,
    InfersPolicies,
    RollsOut,
    SegmentsPolicies,
    Sequences,
    load,
    train,
)
from seqdis.core.data.windows import whole_batches
from seqdis.core.storage.folder import RunFolder
from seqdis.core.storage.manifest import FORMAT
from seqdis.core.sweep import sweep
from seqdis.seqvae.pdvae.sampled import SampledPDVAE

FOLDER = Path(__file__).with_name("format-1")
CLIPS, LABELS = drifting_blobs(10, 5, (6, 6))
DATA = {
    "video": Sequences.from_array((CLIPS / 255).astype(np.float32), LABELS),
    "series": Sequences.from_array(CLIPS[:, :, ::3, 2].astype(np.float32), LABELS),
}
PRESETS = [
    *((name, kind) for name in ("pdvae", "favae") for kind in DATA),
    *((name, "series") for name in ("favae-paper", "time-conv-ae", "beta-vae", "fhvae")),
    *((name, "video") for name in ("tdvae", "pdvae-hqa", "pdvae-paper", "tdvae-paper", "hqa")),
    *((name, "video") for name in ("mocogan", "mocogan-unlabelled")),
]
_STATES = np.repeat([0, 1, 2, 0, 2, 1], [40, 50, 35, 45, 30, 40])
RHYTHMS = np.sin(np.array([0.1, 0.7, 2.0])[_STATES].cumsum())[:, None] + _STATES[:, None] % 2
_BEND = np.sin(np.arange(240)[:, None] / [7, 11.3, 3.1]).astype(np.float32)
_POINTS = np.c_[_BEND[:, :2] + np.array([3, 0]), _BEND[:, 2], np.zeros(240)]
_STYLES = np.random.default_rng(0).uniform([0.4, 0.5, 0], [0.9, 2, 6], (60, 3)).T[..., None]
_WAVES = (_STYLES[1] * np.sin(_STYLES[0] * np.arange(32) + _STYLES[2]))[..., None]


def _gaits():
    """Return a table of 5 recordings with three gaits, whose bouts differ in size."""
    random = np.random.default_rng(1)
    gait = np.concatenate([np.roll([0, 1, 2, 0, 2, 1], shift) for shift in range(5)]).repeat(60)
    phase = np.array([0.25, 0.7, 1.5])[gait].cumsum()
    size = random.uniform(0.7, 1.4, 30).repeat(60)
    noise = random.normal(0, 0.05, (2, len(gait)))
    return pl.DataFrame(
        {
            "sequence": np.array(list("abcde")).repeat(360),
            "label": np.array(["sway", "walk", "run"])[gait],
            "hip": (size * np.sin(phase) + noise[0]).round(3),
            "knee": (size * np.cos(phase) + 0.5 * gait + noise[1]).round(3),
        }
    )


def _animal(gaits):
    """Return three points of a body that walks along a curve, and bends as the gaits do."""
    heading = np.arange(len(gaits)) / 90
    body = np.exp(1j * heading).cumsum()
    turn = np.exp(1j * heading)
    points = {
        "nose": body + (10 + 2j * gaits["hip"].to_numpy()) * turn,
        "body": body,
        "tail": body + (-10 + 2j * gaits["knee"].to_numpy()) * turn,
    }
    parts = {"x": np.real, "y": np.imag}
    columns = {
        f"{name}_{axis}": part(place).round(2)
        for (name, place), (axis, part) in product(points.items(), parts.items())
    }
    return gaits.select("sequence", "label").with_columns(**columns)


def _bumps():
    """Return clips with a bump at one of 9 places, beside one of 6 levels."""
    place, level = np.array(list(product(range(9), range(6)))).T[..., None]
    bump = np.exp(-np.square((np.arange(40) - 10 - 2.5 * place) / 6))
    frames = np.uint8(255 * np.c_[bump, 0.1 * level.repeat(30, 1)])
    return frames.reshape(-1, 1, 7, 10).repeat(3, 1)


GAITS = _gaits()
DISCOVERED = {
    "styled": {"data": _WAVES},
    "look-alikes": {"data": [RHYTHMS]},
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
    "series": {"data": GAITS, "policies": None},
    "poses": {"data": _animal(GAITS), "settings": {"data.align": ["nose", "tail"]}},
    "video": {"data": drifting_blobs(24, 8)[0], "policies": 2, "steps": 40},
    "dynamics": {"data": GAITS, "settings": {"model.dynamics_evidence": 2}},
    "no-generator": {"data": GAITS, "generator": False},
}
FACTORED = {
    "template": {
        "data": [
            size * np.exp(-np.square(np.linspace(0, 9, 20 + int(extra)) - 7 * place))[:, None]
            for place, size, extra in _STYLES[..., 0].T
        ]
    },
    "kinds": {"data": _WAVES[:, 25:] ** 3},
    "condensed": {"data": _bumps(), "steps": 400, "settings": {"model.rungs": "4,2"}},
}
# The data of the run that was refined, and the edits.
REFINED = {
    "taught": (
        [RHYTHMS],
        {
            "merge": [(0, 1)],
            "split": [2],
            "examples": {
                "start": [5, 130, 45, 205],
                "end": [35, 160, 85, 235],
                "name": list("aabb"),
            },
        },
    ),
    "merged": (GAITS, {"merge": [(0, 2)]}),
    "examples": (
        GAITS,
        {
            "examples": {
                "sequence": ["a"] * 6,
                "start": [5, 65, 125, 185, 245, 305],
                "end": [55, 115, 175, 235, 295, 355],
                "name": ["sway", "walk", "run", "sway", "run", "walk"],
            }
        },
    ),
}
SWEEP = {
    "data": GAITS,
    "policies": 3,
    "seeds": 2,
    "steps": 2,
    "device": "cpu",
    "settings": shrunk("pdvae"),
}
# The training data of each finished run.
RUNS = {
    **{f"{preset}-{kind}": DATA[kind] for preset, kind in PRESETS},
    **{f"discovered-{name}": options["data"] for name, options in DISCOVERED.items()},
    **{f"factored-{name}": options["data"] for name, options in FACTORED.items()},
    **{f"refined-{name}": data for name, (data, _) in REFINED.items()},
    "sweep/seed-0": GAITS,
}


def outputs(run, data):
    """Return all that the run makes of its held-out data, and its labels of `data`. No noise."""
    model, found = run.model, {"held_out": run.read().values}
    if isinstance(model, InfersPolicies):
        found["probability"] = run.encode().probability
        found["names"] = np.array(run.policy_names, str)
    if any(run.style_names):
        found["style"] = run.encode().mean
        found["style_names"] = np.array(run.style_names)
    if isinstance(model, SegmentsPolicies):
        found["step_probability"] = run.segment().probability
        found["labels"] = run.segment(data).policy
    if isinstance(model, EncodesFactors):
        found["mean"] = run.encode().mean
    if not run.generator:
        return found
    if isinstance(model, RollsOut):
        policy = "0:2,1:1" if isinstance(model, InfersPolicies) else None
        options = {"policy": policy, "length": 3, "context": 2, "temperature": 0}
        found["generated"] = run.generate(**options).values
        if any(run.style_names) and run.description.kind == "series":
            found["generated_in_style"] = run.generate(**options, style="0=+1.5").values
    else:
        found["reconstructed"] = run.reconstruct().values
    return found


def check_outputs(run, data, but=()):
    found = outputs(run, data)
    with np.load(run.path / "expected.npz") as expected:
        for name, values in expected.items():
            if name in but:
                assert found[name].shape == values.shape and np.isfinite(found[name]).all()
            elif values.dtype.kind == "U":
                assert found[name].tolist() == values.tolist()
            else:
                np.testing.assert_allclose(found[name], values, 1e-3, 1e-3, err_msg=name)


def _train(preset, out, **options):
    settings = shrunk(preset) | options.pop("settings", {})
    return train(preset, out=out, device="cpu", settings=settings, **{"steps": 4} | options)


def _write(name, out):
    family, _, kind = name.rpartition("-")
    if name.startswith("discovered-"):
        run = _train("pdvae", out, **{"policies": 3} | DISCOVERED[name.partition("-")[2]])
        run.name_policies({0: "first", 1: "zweite Übung"})
    elif family == "factored":
        run = _train("favae", out, **{"steps": 100} | FACTORED[kind])
    elif family == "refined":
        data, edits = REFINED[kind]
        run = _train("pdvae", "whole", data=data, policies=3, overwrite=True)
        manifest = RunFolder(run.refine(out=out, **edits).path).read_manifest()
        placeless = evolve(manifest.refinements[0], run="whole")
        RunFolder(out).write_manifest(evolve(manifest, refinements=(placeless,)))
        run = load(out)
    elif name == "sweep/seed-0":
        sweep(out=out.parent, **SWEEP)
        return
    else:
        run = _train(family, out, data=DATA[kind], settings={"train.batch_size": 4})
    conclude(run)


def _write_unfinished(out, preset, data, stage):
    options = {"data": data, "settings": {"train.batch_size": 4, "train.checkpoint_every": 2}}
    with suppress(KeyboardInterrupt):
        _train(preset, out, progress=interrupt_at(stage, 3), **options)
    whole = _train(preset, "whole", overwrite=True, **options)
    np.savez_compressed(out / "expected.npz", **outputs(whole, data))


UNFINISHED = {
    "unfinished": ("tdvae", DATA["series"], "train"),
    "unfinished-generator": ("pdvae", GAITS, "generator"),
    "unfinished-factors": ("favae", DATA["series"], "main"),
    "unfinished-hqa": ("hqa", DATA["video"], "layer 1"),
    "unfinished-joint": ("pdvae-paper", DATA["video"], "joint"),
}


def ladder_posterior(out, data):
    """Resume FAVAE, and return its ladder's latents, which come before any fitted flow."""
    run = train(data=data, out=out, resume=True)
    [(_, batch)] = whole_batches(run.read(), run.description, run.device)
    return run.model.network.encode(batch.values).map(torch.detach)._asdict()


def generated_without_updates(out, data):
    """Resume with nothing fitted anew, so that the stored network and its flows generate."""
    unfitted = mock.patch.multiple(SampledPDVAE, _measure=mock.Mock(), _keep_residuals=mock.Mock())
    with mock.patch.object(torch.optim.Adam, "step"), unfitted:
        found = outputs(train(data=data, out=out, resume=True), data)
    return {name: values for name, values in found.items() if name.startswith("generated")}


# Runs whose last steps have changed since, with what those do not affect, and what they do.
RETRAINED = {
    "unfinished-generator": (generated_without_updates, ("generated", "generated_in_style")),
    "unfinished-factors": (ladder_posterior, ("mean",)),
}


def _record(folder):
    """Write the runs that `folder` lacks, and add the outputs that their records lack."""
    for name, data in RUNS.items():
        if not (out := folder / name).exists():
            # By a relative path, for a run records where it was written.
            _write(name, Path(name))
            top = Path(name).parts[0]
            shutil.copytree(
                top, folder / top, ignore=shutil.ignore_patterns(".*", "*.html", "*.gif")
            )
        record = out / "expected.npz"
        earlier = dict(np.load(record)) if record.exists() else {}
        if (found := outputs(load(out, device="cpu"), data)).keys() - earlier.keys():
            np.savez_compressed(record, **found | earlier)
    for name, options in UNFINISHED.items():
        if not (folder / name).exists():
            _write_unfinished(folder / name, *options)
    for name, (resume, _) in RETRAINED.items():
        if not (record := folder / name / "unaffected.npz").exists():
            copy = shutil.copytree(folder / name, name)
            np.savez_compressed(record, **resume(copy, UNFINISHED[name][1]))
    for checkpoint in folder.rglob("resume.safetensors"):
        manifest = json.loads(checkpoint.with_name("run.json").read_bytes())
        if manifest["weights_digest"] and manifest["generator"]:
            checkpoint.unlink()


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"format-{FORMAT}")
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        _record(target)
