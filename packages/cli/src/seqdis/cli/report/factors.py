"""The sections about continuous factors."""

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.figures.factors import (
    draw_codes,
    information_figure,
    information_of,
    varying_labels,
)
from seqdis.cli.figures.style import short
from seqdis.cli.report.markup import widget
from seqdis.cli.report.media import Media, how_to_read, pack, subsampled
from seqdis.core import EncodesFactors, Evaluation, Factors, Sequences
from seqdis.core.inference import factors
from seqdis.core.section import Section, Subject

Slider = dict[str, object]

_POINTS = {"video": 7, "series": 11}
_MAX_SLIDERS = 16
_PAIRS = 6
_MAX_SCATTERS = 5
_MIN_INFORMATION = 0.1


@frozen(kw_only=True, eq=False)
class Encoded:
    """What gets one code each, and the codes."""

    model: EncodesFactors
    pieces: Sequences
    codes: Factors


def encoded(subject: Evaluation) -> Encoded | None:
    if not isinstance(model := subject.run.model, EncodesFactors):
        return None
    pieces = factors.pieces_of(model, subject.sequences.unbroken())
    codes = factors.encode(model, pieces, subject.run.description, subject.run.device)
    return Encoded(model=model, pieces=pieces, codes=codes)


def sliders(subject: Subject) -> Section | None:
    """One slider for each active latent, grouped by rung and ordered by information."""
    if subject.shared(encoded) is None:
        return None
    text, media, rungs = factor_sliders(subject, _MAX_SLIDERS)
    return Section(title="Factors", parts=[text, widget("sliders", media=media, rungs=rungs)])


def factor_sliders(subject: Subject, count: int) -> tuple[str, Media, dict[str, list[Slider]]]:
    """Return a caption, the clips and, by rung, the sliders of the latents that carry most."""
    found = subject.shared(encoded)
    assert found is not None
    run, pieces = subject.run, found.pieces
    points, body = _POINTS[pieces.kind], run.description.body
    origin = np.square(found.codes.mean - found.codes.mean.mean(0)).sum(1).argmin()
    # Windows of one recording share its id.
    numbered = evolve(pieces, ids=np.arange(len(pieces)))
    traversal = factors.traverse(
        found.model, numbered, run.description, run.device, sequence=int(origin), points=points
    )
    information = information_of(found.codes)
    order = np.argsort(-information[traversal.latents], kind="stable")[:count]
    clips = traversal.shown.select((order[:, None] * points + np.arange(points)).ravel())
    if body:
        clips = body.to_points(body.walked(clips, pieces.select([0] * len(clips), slice(1))))
    sizes = found.model.rungs if isinstance(found.model, factors.HasRungs) else (len(information),)
    rungs: dict[int, list[Slider]] = {}
    own = found.codes.mean[origin]
    for place, row in enumerate(order):
        latent = int(traversal.latents[row])
        rungs.setdefault(int(np.searchsorted(np.cumsum(sizes), latent, "right")), []).append(
            {
                "name": f"z_{latent}",
                "title": " ≈ ".join(filter(None, [f"z_{latent}", _factors_of(latent, subject)])),
                "note": f"carries {information[latent]:.1f} nats",
                "first": place * points,
                "start": int(np.abs(traversal.values[row] - own[latent]).argmin()),
                "settings": [round(float(value), 2) for value in traversal.values[row]],
            }
        )
    media = pack(subsampled(clips), run.description)
    most = f" These {len(order)} of {len(traversal.latents)} carry most."
    text = (
        f"Each slider moves one latent of the scored sequence {short(pieces.ids[origin], 60)}, and "
        f"leaves the others as they are.{most * (len(order) < len(traversal.latents))} "
        f"{how_to_read(media)}"
    )
    titled = {
        f"Rung {rung + 1} of {len(sizes)}" * (len(sizes) > 1): rungs[rung] for rung in sorted(rungs)
    }
    return text, media, titled


def _factors_of(latent: int, subject: Subject) -> str:
    details = subject.findings.details
    rows = zip(details.get("factor_names", ()), details.get("information_matrix", ()), strict=True)
    return ", ".join(name for name, row in rows if row[latent] == max(row) >= _MIN_INFORMATION)


def reconstructions(subject: Subject) -> Section | None:
    if (found := subject.shared(encoded)) is None:
        return None
    run, pieces = subject.run, found.pieces
    chosen = np.sort(np.random.default_rng(0).permutation(len(pieces))[:_PAIRS])
    real, body = pieces.select(chosen), run.description.body
    decoded, real = run.reconstruct(real), body.to_points(real) if body else real
    twice = real.select(np.tile(np.arange(len(real)), 2))
    both = evolve(twice, values=np.concatenate([real.values, decoded.values]))
    media = pack(subsampled(both), run.description)
    names = [short(name, 60) for name in real.ids]
    text = "Scored sequences drawn at random, above what the model decodes from their codes."
    real_clips, decoded_clips = np.arange(2 * len(names)).reshape(2, -1).tolist()
    rows = [(None, "Real", real_clips), (None, "Decoded", decoded_clips)]
    grid = widget("grid", media=media, columns=names, rows=rows, name="reconstructions")
    return Section(title="Reconstructions", parts=[text, grid])


def codes(subject: Subject) -> Section | None:
    if (found := subject.shared(encoded)) is None:
        return None
    labels = varying_labels(found.pieces)[:_MAX_SCATTERS]
    figures = [draw_codes(found.codes, found.pieces, label) for label in labels or (None,)]
    text = "Each dot is the code of one scored sequence, or of a window of a long one."
    if "information_matrix" in subject.findings.details:
        text += " Factors are well separated if each has one dark cell, in a column of its own."
        figures.insert(0, information_figure(subject.run, subject.findings))
    return Section(title="Codes", parts=[text, *figures])
