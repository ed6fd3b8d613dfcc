"""The sections about policies in the real data."""

import numpy as np

from seqdis.cli.figures.policies import confusion_figure, draw_transitions, policy_count_figure
from seqdis.cli.figures.style import policy_titles, short
from seqdis.cli.figures.timeline import draw_timeline, panels_of, spans_of
from seqdis.cli.report.examples import MOST_POLICIES, commonest, examples, in_surroundings
from seqdis.cli.report.markup import as_html, counted, number, widget
from seqdis.cli.report.recordings import recordings
from seqdis.cli.report.reels import how_to_read, pack
from seqdis.cli.transitions import transition_counts
from seqdis.core import Sequences
from seqdis.core.section import Section, Subject
from seqdis.seqvae.policy_metrics.shares import Usage

_OPEN_PANELS = 5


def cards(subject: Subject) -> Section | None:
    """Each policy's share, duration and most typical examples."""
    if (found := subject.shared(recordings)) is None:
        return None
    run, segments, typical = subject.run, found.segments, subject.shared(examples)
    titles = policy_titles(run, segments.probability.shape[1], subject.findings)
    bouts, body = segments.bouts(), run.description.body
    reel = pack(body.to_points(typical.clips) if body else typical.clips, run.description)
    reading = how_to_read(reel)
    if reel["kind"] == "curves":
        wider, spans = in_surroundings(typical, found.sequences)
        reel = pack(wider, run.description) | {"spans": spans.tolist()}
        reading += " What comes before and after an example is grey."
    shares = np.bincount(bouts.policy, bouts.duration, len(titles)) / bouts.duration.sum()
    if (usage := Usage.stored(subject.findings)) and usage.of != found.name:
        shares = np.array(usage.shares)
        reading = f"The shares are of {usage.of}. {reading}"
    policies = []
    for policy in commonest(segments, MOST_POLICIES):
        own = bouts.policy == policy
        facts = f"No step of {found.name} has it."
        if own.any():
            lasting = f"{number(np.median(bouts.duration[own]))} steps"
            if bouts.seconds is not None:
                lasting = f"{number(np.median(bouts.seconds[own]))} s"
            facts = f"{counted(own.sum(), 'bout')}, median {lasting}"
        clips = np.flatnonzero(typical.policy == policy).tolist()
        policies.append(
            {
                "policy": policy,
                "title": titles[policy],
                "share": float(shares[policy]),
                "facts": facts,
                "clips": {clip: origin_of(typical.clips, clip) for clip in clips},
            }
        )
    which = "each policy" if len(titles) <= MOST_POLICIES else f"the {MOST_POLICIES} commonest"
    matched = " A name after ≈ is a policy's commonest label."
    text = (
        f"The most typical real examples of {which}, from {found.name} "
        f"({len(segments.policy):,} steps). A bout is an unbroken stretch of one policy."
        f"{matched * any(title.startswith('≈') for title in titles)} {reading}"
    )
    return Section(title="Policies", parts=[text, widget("cards", reel=reel, policies=policies)])


def origin_of(clips: Sequences, clip: int) -> tuple[str, str]:
    """Return a clip's sequence, and the time at which it starts there."""
    assert clips.times is not None
    time = clips.times[clips.starts[clip]]
    when = f"{time:.10g}" if clips.times.dtype.kind == "f" else str(time)
    return short(clips.ids[clip], 80), when


def timeline(subject: Subject) -> Section | None:
    if (found := subject.shared(recordings)) is None:
        return None
    sequences = found.sequences
    titles = policy_titles(subject.run, found.segments.probability.shape[1], subject.findings)
    shown = panels_of(sequences)[-1].stop
    first = f"the first {shown} of {len(sequences):,} sequences of " * (shown < len(sequences))
    text = (
        f"The policy of every step in {first}{found.name}, with the signal below. "
        "A dotted line is a gap, or the start of another sequence."
    )
    spans = spans_of(sequences, found.segments)
    parts = [text, draw_timeline(sequences, found.segments, titles, spans[:_OPEN_PANELS])]
    if rest := spans[_OPEN_PANELS:]:
        figure = as_html(draw_timeline(sequences, found.segments, titles, rest))
        parts.append(widget("folded", title=f"{len(rest)} more", content=figure))
    return Section(title="Timeline", parts=parts)


def structure(subject: Subject) -> Section | None:
    """The transitions, the agreement with labels, and the evidence for the number of policies."""
    if (found := subject.shared(recordings)) is None:
        return None
    run, findings = subject.run, subject.findings
    counts = transition_counts(found.segments)[0]
    changes = f"changes {counted(counts.sum(), 'time')}" if counts.any() else "never changes"
    sentences = [f"Within a sequence, the policy {changes} in {found.name}."]
    figures = []
    if counts.any():
        figures.append(
            draw_transitions(counts, policy_titles(run, len(counts), findings), found.name)
        )
    if "label_table" in findings.details:
        sentences.append("Every label of that data is counted.")
        figures.append(confusion_figure(run, findings))
    if "held_out_likelihood_by_count" in findings.metrics:
        sentences.append("A sound number of policies gains on fewer, and restarts agree on it.")
        figures.append(policy_count_figure(run, findings))
    if len(findings.metrics.get("policies_by_grain", ())) > 1:
        sentences.append("The data falls into policies at each of the time scales that are drawn.")
        figures.append(policy_count_figure(run, findings))
    title = "Transitions and labels" if "label_table" in findings.details else "Transitions"
    return Section(title=title, parts=[" ".join(sentences), *figures])
