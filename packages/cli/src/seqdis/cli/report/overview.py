"""The picture that the page opens with."""

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.figures.timeline import draw_ethogram
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.examples import examples
from seqdis.cli.report.markup import figure_widget, widget
from seqdis.cli.report.media import pack
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import Recordings, recordings
from seqdis.core.section import Section, Subject
from seqdis.seqvae.metrics.label_table import percent
from seqdis.seqvae.metrics.shares import Usage

_MAX_CELLS = 6
_MAX_SLIDERS = 4
_INCHES = 10.3


def overview(subject: Subject) -> Section | None:
    """Show the commonest policies, or else the strongest factors, or else what is generated."""
    if found := subject.shared(recordings):
        return Section(title="", parts=_policies(subject, found))
    # These import torch, which a run that stopped at its policies does without.
    from seqdis.cli.report.factors import encoded, factor_sliders
    from seqdis.cli.report.player import mean_rollouts, rollout_plan

    if subject.shared(encoded):
        _, media, rungs = factor_sliders(subject, _MAX_SLIDERS)
        together = {"": [slider for own in rungs.values() for slider in own]}
        return Section(title="", parts=[widget("sliders", media=media, rungs=together)])
    if subject.shared(rollout_plan):
        clips = subject.shared(mean_rollouts)
        about = "Real contexts, each continued by the model."
        cells = [(clip, None, f"Context {clip + 1}", "") for clip in range(len(clips))][:_MAX_CELLS]
        media = pack(clips.select(range(len(cells))), subject.run.description)
        return Section(title="", parts=[widget("gallery", media=media, cells=cells, about=about)])
    return None


def _policies(subject: Subject, found: Recordings) -> list[object]:
    description, typical = subject.run.description, subject.shared(examples)
    steps = found.segments.steps
    titles = policy_titles(subject.run, len(steps), subject.findings)
    shares = usage.shares if (usage := Usage.stored(subject.findings)) else steps / steps.sum()
    policies = [policy for policy in by_share(subject) if policy in typical.policy][:_MAX_CELLS]
    clips = typical.clips.select([typical.policy.tolist().index(policy) for policy in policies])
    clips = description.body.to_points(clips) if description.body else clips
    media = pack(clips, description, subject.shared(contrasts).discriminative_channels())
    cells = [
        (clip, policy, titles[policy], f"{percent(shares[policy])} of steps")
        for clip, policy in enumerate(policies)
    ]
    some = f"of the {len(policies)} commonest policies" if len(policies) < len(steps) else "policy"
    about = f"A typical stretch of each {some}."
    parts: list[object] = [widget("gallery", media=media, cells=cells, about=about)]
    # Where each clip keeps one policy, there is no course to show.
    if found.segments.transition_counts().sum() > len(found.segments.ids):
        # A key has no room for the share of a label.
        names = [title.rpartition(" ")[0] if title.startswith("≈") else title for title in titles]
        parts.append(figure_widget(draw_ethogram(found.segments, names, _INCHES), []))
    return parts
