"""The section with sliders for latent traversals of style."""

from typing import Any

import numpy as np

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.contrasts import contrasts, pair
from seqdis.cli.report.descriptors import measured
from seqdis.cli.report.markup import widget
from seqdis.cli.report.media import how_to_read, pack
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.core import DataDescription, RollsOut, Sequences
from seqdis.core.data.sequences import Array
from seqdis.core.inference.simulator import takes_style
from seqdis.core.inference.style_traversal import traverse_style
from seqdis.core.section import Section, Subject

_POINTS = {"video": 3, "series": 7}
_MAX_POLICIES = {"video": 1, "series": 4}
# In deviations of the channel. A finer scale would make a flat line look like a signal.
_MIN_SCALE = 1
# Of a curve's scale, of a body's length, or of white: some five pixels of a curve or a pose.
_MIN_CHANGE = 0.1


def style_sliders(subject: Subject) -> Section | None:
    """A slider for each latent that visibly changes one of the commonest policies."""
    run = subject.run
    if not (isinstance(run.model, RollsOut) and takes_style(run.model) and any(run.style_names)):
        return None
    if (found := subject.shared(recordings)) is None:
        return None
    kind, steps = found.sequences.kind, found.segments.steps
    titles = policy_titles(run, len(steps), subject.findings)
    policies = [each for each in by_share(subject) if steps[each]][: _MAX_POLICIES[kind]]
    points, tried = _POINTS[kind], 0
    groups: list[tuple[int, str, list[dict[str, Any]]]] = []
    for policy in policies:
        traversal = traverse_style(
            run.model,
            found.sequences,
            found.segments,
            run.description,
            run.device,
            policy=policy,
            sequence=None,
            points=points,
        )
        sliders = []
        for row, (latent, name) in enumerate(zip(traversal.latents, traversal.names, strict=True)):
            clips = traversal.sequences.select(row * points + np.arange(points))
            if slider := _slider(subject, clips, f"z_{latent} ≈ {name.replace('_', ' ')}"):
                settings = np.round(traversal.values[row].astype(float), 2).tolist()
                sliders.append(slider | {"name": f"z_{latent}", "settings": settings})
        tried += len(traversal.latents)
        groups += [(policy, titles[policy], sliders)] if sliders else []
    others = " For other policies, use seqdis traverse --policy." * (len(policies) < len(titles))
    if not groups:
        text = "No latent of style visibly changes what is generated under the commonest policies."
        return Section(title="Style", parts=[text + others])
    hidden = tried - sum(len(sliders) for *_, sliders in groups)
    media = groups[0][2][0]["media"]
    text = (
        "Bouts of one policy differ in style. Each slider sets one latent, in deviations from what "
        "is usual for the policy, and the model continues a typical bout in that style. Its title "
        "says what changes most from left to right. "
        + ("Each has its own scale." if media["kind"] == "curves" else how_to_read(media))
        + f" Left out, for they change nothing visibly: {hidden} of {tried}." * bool(hidden)
    )
    return Section(title="Style", parts=[text + others, widget("style_sliders", groups=groups)])


def _slider(subject: Subject, clips: Sequences, latent: str) -> dict[str, Any] | None:
    """Describe the clips from a latent's lowest value to its highest, if they differ visibly."""
    description, contrast = subject.run.description, subject.shared(contrasts)
    changes = visible_change(clips, description)
    if changes.max() < _MIN_CHANGE:
        return None
    # The first steps are on their way from the context's style to the one that was set.
    ends = description.fit(clips.select([0, len(clips) - 1], slice(clips.lengths[0] // 3, None)))
    descriptors, (low, high) = measured(ends, description, ends.starts, ends.lengths)
    shown = [
        descriptor.channel is None or changes[descriptor.channel] >= _MIN_CHANGE
        for descriptor in descriptors
    ]
    spread = np.hypot(contrast.spread, [descriptor.least for descriptor in descriptors])
    effects = np.nan_to_num(abs(high - low) / spread) * shown
    title, note = "the course changes", latent
    if effects.any():
        best = int((effects * [descriptor.weight for descriptor in descriptors]).argmax())
        title = descriptors[best].compared(high[best], low[best])
        note = f"{latent}: {pair(low[best], high[best], 'to')} {descriptors[best].unit}".strip()
    media = pack(clips, description, np.argsort(-changes).tolist(), _MIN_SCALE)
    return {"media": media, "title": title, "note": note, "first": 0, "start": len(clips) // 2}


def visible_change(clips: Sequences, description: DataDescription) -> Array:
    """Return how far the first clip is from the last as they are drawn, by channel or point."""
    values = np.asarray(clips).astype(float)
    apart = np.nan_to_num(values[-1] - values[0])
    if clips.kind == "video":
        white = 255 if clips.values.dtype == np.uint8 else 1
        return np.quantile(abs(apart), [0.99]) / white
    if body := description.body:
        assert clips.anchors is not None
        distances = np.linalg.norm(apart.reshape(len(apart), len(body.parts), -1), axis=-1)
        return np.sqrt(np.square(distances).mean(0)) / clips.anchors[0, 3]
    scale = np.fmax(np.ptp(values, axis=(0, 1)), _MIN_SCALE * np.array(description.scale))
    return np.sqrt(np.square(apart).mean(0)) / scale
