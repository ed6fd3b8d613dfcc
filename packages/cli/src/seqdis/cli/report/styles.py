"""The section about styles."""

from itertools import count

import numpy as np

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.markup import widget
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings
from seqdis.cli.report.reels import end_to_end, how_to_read, pack
from seqdis.core.inference.style_traversal import traverse_style
from seqdis.core.inference.styles import RollsOutInStyle
from seqdis.core.section import Section, Subject

_POINTS = {"video": 3, "series": 7}
_MOST_POLICIES = {"video": 1, "series": 4}


def style_sliders(subject: Subject) -> Section | None:
    """One slider for each latent that is on, under each of the commonest policies."""
    run = subject.run
    if not (isinstance(run.model, RollsOutInStyle) and any(run.style_names)):
        return None
    if (found := subject.shared(recordings)) is None:
        return None
    kind, bouts = found.sequences.kind, found.segments.bouts()
    assert bouts.log_std is not None
    titles = policy_titles(run, len(found.steps), subject.findings)
    policies = [each for each in by_share(subject) if found.steps[each]][: _MOST_POLICIES[kind]]
    points, firsts = _POINTS[kind], count(0, _POINTS[kind])
    clips, sliders = [], {}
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
        clips.append(traversal.sequences)
        nats = -bouts.log_std[bouts.policy == policy].mean(0)
        sliders[f"Policy {policy} {titles[policy]}".strip()] = [
            {
                "name": f"z_{latent}",
                "nats": abs(float(nats[latent])),
                "tells": name.replace("_", " "),
                "policy": policy,
                "first": next(firsts),
                "start": points // 2,
                "settings": np.round(values.astype(float), 2).tolist(),
            }
            for latent, name, values in zip(
                traversal.latents, traversal.names, traversal.values, strict=True
            )
        ]
    reel = pack(end_to_end(*clips), run.description, subject.shared(contrasts).telling_channels())
    others = " For other policies, use seqdis traverse --policy." * (len(policies) < len(titles))
    text = (
        "Bouts of one policy differ in style. Each slider sets one latent, in deviations from what "
        f"is usual for the policy, and the model continues a typical bout in that style.{others} "
        f"{how_to_read(reel)}"
    )
    return Section(title="Style", parts=[text, widget("sliders", reel=reel, rungs=sliders)])
