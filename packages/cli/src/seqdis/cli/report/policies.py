"""The cards of the policies."""

from typing import Any

import numpy as np

from seqdis.cli.figures.style import policy_titles, short
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.examples import examples, in_surroundings, origins_of
from seqdis.cli.report.markup import as_html, counted, number, widget
from seqdis.cli.report.media import Media, how_to_read, pack
from seqdis.cli.report.recordings import Recordings, recordings
from seqdis.core import DataDescription
from seqdis.core.inference.segments import Bouts
from seqdis.core.section import Section, Subject
from seqdis.seqvae.metrics.label_table import LabelTable, percent
from seqdis.seqvae.metrics.shares import Usage


def by_share(subject: Subject) -> list[int]:
    """Return the policies in the order of the page: the commonest first."""
    if usage := Usage.stored(subject.findings):
        return usage.by_share
    return list(range(subject.run.policies))


def cards(subject: Subject) -> Section | None:
    """Each policy's share, duration, labels and typical examples, and what sets it apart."""
    found, usage = subject.shared(recordings), Usage.stored(subject.findings)
    if found is None or usage is None:
        return None
    run, table = subject.run, LabelTable.stored(subject.findings)
    contrast, typical = subject.shared(contrasts), subject.shared(examples)
    titles = policy_titles(run, len(usage.shares), subject.findings)
    bouts, origins = found.segments.bouts(), origins_of(typical.clips)
    missing = _missing(found, run.description)
    policies = []
    for policy in usage.by_share:
        rival = contrast.nearest(policy) if policy in contrast.profiles else None
        shown = [
            {
                "clip": clip,
                "sequence": origins[clip][0],
                "time": origins[clip][1],
                "about": {"sequence": str(typical.clips.ids[clip]), "start": origins[clip][1]},
                "first": int(typical.starts[clip]),
                "size": int(typical.clips.lengths[clip]),
            }
            for clip in np.flatnonzero(typical.policy == policy).tolist()
        ]
        policies.append(
            {
                "policy": policy,
                "title": titles[policy],
                "share": usage.shares[policy],
                "percent": percent(usage.shares[policy]),
                "bouts": _lasting(bouts, policy) or f"No step of {found.name} has it",
                "labels": table.commonest(policy) if table else "",
                "missing": missing.get(policy, ""),
                "partner": contrast.towards_partner(policy),
                "rival": rival,
                "differences": [] if rival is None else contrast.differences(policy, rival),
                "examples": shown,
            }
        )
    media, reading = _media(subject, found)
    counts = {"shares": usage.of, "labels": table.of if table else found.name}
    apart = "".join(f" The {what} are of {of}." for what, of in counts.items() if of != found.name)
    hinted = " After ≈ stands the label that fits it best, with its share of the labelled steps."
    hinted *= any(title.startswith("≈") for title in titles)
    text = (
        f"Each policy with its most typical examples, from {found.name} "
        f"({len(found.segments.policy):,} steps).{apart} A bout is an unbroken stretch of one "
        f"policy.{hinted} {reading}"
    )
    advice = (
        "Name a policy, or merge it with another, on its card. An example's caption opens it in "
        "the timeline."
    )
    numbers = as_html([_row(card) for card in policies])
    parts = [text, advice, widget("cards", media=media, policies=policies)]
    return Section(
        title="Policies", parts=[*parts, widget("folded", title="As a table", content=numbers)]
    )


def _media(subject: Subject, found: Recordings) -> tuple[Media, str]:
    """Return the examples, and how to read them."""
    description, typical = subject.run.description, subject.shared(examples)
    body, channels = description.body, subject.shared(contrasts).discriminative_channels()
    media = pack(body.to_points(typical.clips) if body else typical.clips, description, channels)
    if media["kind"] != "curves":
        return media, how_to_read(media)
    wider, spans = in_surroundings(typical, found.sequences)
    media = pack(wider, description, channels) | {"spans": spans.tolist()}
    return media, f"{how_to_read(media)} What comes before and after an example is grey."


def _lasting(bouts: Bouts, policy: int) -> str:
    if not (own := bouts.policy == policy).any():
        return ""
    lengths, unit = (bouts.duration, "steps") if bouts.seconds is None else (bouts.seconds, "s")
    return f"{counted(own.sum(), 'bout')}, median {number(np.median(lengths[own]))} {unit}"


def _missing(found: Recordings, description: DataDescription) -> dict[int, str]:
    """Say how much of each policy's data is missing, if any of a series is."""
    sequences, body, kept = found.sequences, description.body, found.segments.in_bout
    if sequences.kind == "video":
        return {}
    names = body.parts if body else sequences.channel_names
    lost = np.isnan(sequences.values[:, : 2 * len(names) : 2] if body else sequences.values)[kept]
    if not lost.any():
        return {}
    policy, steps, texts = found.segments.policy[kept], found.segments.steps, {}
    counts = np.array([np.bincount(policy[column], minlength=len(steps)) for column in lost.T])
    for each in np.flatnonzero(steps).tolist():
        shares = counts[:, each] / steps[each]
        texts[each] = f"{percent(shares.mean())} of its {'points' if body else 'values'}"
        if len(names) > 1 and shares.any():
            texts[each] += f", {short(names[shares.argmax()])} in {percent(shares.max())} of steps"
    return texts


def _row(card: dict[str, Any]) -> dict[str, Any]:
    differences = "; ".join(f"{words} ({numbers})" for words, numbers in card["differences"])
    optional = {key: card[key] for key in ("labels", "missing") if card[key]}
    title = widget("title", policy=card["policy"], text=card["title"])
    plain = {
        "policy": card["policy"],
        "name": title,
        "share": card["share"],
        "bouts": card["bouts"],
    }
    return plain | optional | {"nearest": card["rival"], "unlike it": differences}
