"""The sections about what the model generates. Every roll-out is made in advance."""

from itertools import product

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.examples import origins_of, stretches
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.paths import paths
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings, scored_name
from seqdis.cli.report.reels import Reel, how_to_read, pack
from seqdis.cli.times import time_text, times_of, unit_of
from seqdis.core import Evaluation, InfersPolicies, RollsOut, Sequences
from seqdis.core.data.sequences import Array, count_within, end_to_end
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted

_GIVEN = {"video": 4, "series": 8}
# Multiples of 6, which two or three stretches divide.
_NEW = {"video": (18, 48), "series": (36, 96)}
_SECONDS = 2.5
_CONTEXTS = (2, 4)
_SEVERAL_CONTEXTS = 3
_SAMPLES = (2, 3)
_MOST_SCHEDULES = 216
# Bound the time that the roll-outs take, and the size of the page.
_MOST_CLIPS = {"video": 192, "series": 864}
_MOST_VALUES = {"video": 48_000_000, "series": 700_000}
# Times as many, if large frames would otherwise leave only a short film or few contexts.
_OVERDRAFT = 2.5


@frozen(kw_only=True, eq=False)
class Stage:
    """What every roll-out of the report starts from.

    Attributes:
        real: Held-out clips: `given` steps, then as many as there are of the `new` that follow.
        policies: Those on offer, commonest first. A model without policies has none.
        afforded: How many clips a section may generate.
    """

    real: Sequences
    given: int
    new: int
    policies: list[int]
    afforded: int


def stage(subject: Evaluation) -> Stage | None:
    """Every policy and several contexts come first, and then a longer film."""
    assert isinstance(subject, Subject)
    sequences = subject.sequences.unbroken()
    if not isinstance(subject.run.model, RollsOut) or (
        subject.run.description.driven and np.median(sequences.lengths) < 2
    ):
        return None
    kind, size, policies = sequences.kind, sequences.values[0].size, by_share(subject)
    typical, choices = int(np.median(sequences.lengths)), max(1, len(policies))
    given, (shortest, longest) = max(1, min(_GIVEN[kind], typical // 2)), _NEW[kind]
    lasting = _SECONDS * rate if (rate := subject.run.description.rate) else longest
    steps, needed = _MOST_VALUES[kind] / size, choices * _SEVERAL_CONTEXTS
    room = _OVERDRAFT * steps / needed
    new = max(shortest, int(min(longest, lasting, typical, room)) // 6 * 6)
    # Inputs and partners have no more future than the clips hold.
    new = (
        min(new, (typical - given) // 6 * 6 or typical - given)
        if subject.run.description.driven
        else new
    )
    afforded = int(min(_MOST_CLIPS[kind], np.clip(needed, steps / new, _OVERDRAFT * steps / new)))
    contexts = int(np.clip(afforded // choices, *_CONTEXTS))
    length = min(given + new, typical)
    fitting = sequences.lengths // length
    starts = sequences.starts.repeat(fitting) + length * count_within(fitting)
    if kind == "series":
        holes = np.isnan(sequences.values[starts[:, None] + np.arange(given)]).sum((1, 2))
        starts = starts[holes <= np.median(holes)]
    starts = np.unique(starts[(np.arange(contexts) * 2 + 1) * len(starts) // (2 * contexts)])
    timed = evolve(sequences, times=times_of(sequences))
    return Stage(
        real=stretches(timed, starts, np.full(len(starts), length)),
        given=given,
        new=new,
        policies=policies[: max(2, afforded // len(starts))],
        afforded=afforded,
    )


def steady(subject: Evaluation) -> Sequences:
    """Each context in turn under each policy, with no noise."""
    start = subject.shared(stage)
    assert start is not None
    return _under_each(subject, start, np.arange(len(start.real)), 0)


def player(subject: Subject) -> Section | None:
    """Every schedule of as many stretches as the page can afford, for as many contexts."""
    if (start := subject.shared(stage)) is None or len(start.policies) < 2:
        return None
    choices, count = len(start.policies), len(start.real)
    afforded = min(_MOST_SCHEDULES, start.afforded // min(2, count))
    # The other contexts keep a film of each policy.
    spare = start.afforded - (count - 1) * choices
    turns = 3 if choices**3 <= afforded else 2 if choices**2 <= spare else 1
    turns = 1 if start.new % turns else turns
    plans = np.array(list(product(start.policies, repeat=turns)))
    switching = min(count, start.afforded // len(plans)) if turns > 1 else 0
    parts = [subject.shared(steady)] if switching < count else []
    parts = [part.select(range(switching * choices, count * choices)) for part in parts]
    if switching:
        schedules = np.tile(plans.repeat(start.new // turns, axis=1), (switching, 1))
        origins = np.arange(switching).repeat(len(plans))
        parts.insert(0, _continued(subject, start, origins, schedules, 0))
    reel = _reel(subject, start, parts)
    sizes = np.where(np.arange(count) < switching, len(plans), choices)
    contexts = [
        {
            "origin": " at ".join(origin),
            "first": int(sizes[:index].sum()),
            "turns": turns if index < switching else 1,
            "command": _command(subject, start, index),
            "times": _told_times(subject.shared(steady).select([index * choices]), start),
        }
        for index, origin in enumerate(origins_of(start.real))
    ]
    what = f"the policy for each stretch of {start.new // turns} steps" if switching else "a policy"
    text = (
        f"Pick a context of {counted(start.given, 'real step')} of {scored_name(subject.run.path)}"
        f", and {what}. The model generates the rest, with no noise. {_left_out(subject, start)}"
    )
    if switching < count:
        first = f" past context {switching}" * bool(switching)
        text += f"The page has no room for changes of policy{first}; seqdis generate makes any. "
    control = widget(
        "player",
        reel=reel,
        contexts=contexts,
        policies=_titled(subject, start),
        stretches=turns,
        advice=subject.shared(paths).advice(),
    )
    return Section(title="Player", parts=[text + how_to_read(reel), control])


def roll_outs(subject: Subject) -> Section | None:
    """The grid of policies by contexts, and samples of one context."""
    if (start := subject.shared(stage)) is None:
        return None
    count, titles = len(start.real), _titled(subject, start) or {None: "Generated"}
    samples = int(np.clip(start.afforded // len(titles) - count, *_SAMPLES))
    noisy = _under_each(subject, start, np.zeros(samples, int), 1)
    reel = _reel(subject, start, [_real(subject, start), subject.shared(steady), noisy])
    clips = count + np.arange((count + samples) * len(titles)).reshape(-1, len(titles))
    rows = [(None, "Real", [*range(count), *[None] * samples])]
    rows += [(*head, own) for head, own in zip(titles.items(), clips.T.tolist(), strict=True)]  # type: ignore[misc]
    columns = [" at ".join(origin) for origin in origins_of(start.real)]
    columns += [f"Sample {index + 1}" for index in range(samples)]
    left_out = _left_out(subject, start)
    how = f"under {'each' if left_out else 'every'} policy" if start.policies else "as expected"
    text = (
        f"Each column starts with the same {counted(start.given, 'real step')} of "
        f"{scored_name(subject.run.path)}, marked in grey, and goes on {how}. The samples add the "
        f"model's noise to the first column. {left_out}{how_to_read(reel)}"
    )
    grid = widget("grid", reel=reel, columns=columns, rows=rows, name="roll-outs")
    return Section(title="Roll-outs", parts=[text, grid])


def _command(subject: Subject, start: Stage, context: int) -> str:
    """Return the command that continues a context. The script adds the schedule."""
    run, real = subject.run, start.real.select([context])
    folder = subject.shared(paths).spelled(run.path.resolve())
    origin = "--from", real.ids[0], "--start", times_of(real)[0], "--context", start.given
    out = "new.gif" if real.kind == "video" else "new.csv"
    return quoted("seqdis", "generate", folder, *origin, "--temperature", 0, "--out", out)


def _told_times(clip: Sequences, start: Stage) -> list[str]:
    """Return each step's time. Times that are text cannot be carried on, so steps are counted."""
    if clip.times is None:
        return [f"step {step + 1}" for step in range(start.given + start.new)]
    unit = unit_of(start.real)
    return [f"{time_text(time)} {unit}".strip() for time in clip.times]


def _left_out(subject: Subject, start: Stage) -> str:
    if not (others := by_share(subject)[len(start.policies) :]):
        return ""
    return (
        f"The page has room for the {len(start.policies)} commonest policies only. For "
        f"{', '.join(map(str, sorted(others)))}, use seqdis generate --policy. "
    )


def _titled(subject: Subject, start: Stage) -> dict[int | None, str]:
    model = subject.run.model
    if not isinstance(model, InfersPolicies):
        return {}
    titles = policy_titles(subject.run, model.policies, subject.findings)
    return {policy: titles[policy] for policy in start.policies}


def _reel(subject: Subject, start: Stage, parts: list[Sequences]) -> Reel:
    channels = subject.shared(contrasts).telling_channels() if subject.shared(recordings) else ()
    return pack(end_to_end(*parts), subject.run.description, channels) | {"given": start.given}


def _real(subject: Evaluation, start: Stage) -> Sequences:
    body = subject.run.description.body
    return body.to_points(start.real) if body else start.real


def _under_each(subject: Evaluation, start: Stage, contexts: Array, noise: float) -> Sequences:
    constant = np.tile(start.policies, len(contexts))[:, None].repeat(start.new, axis=1)
    schedules = constant if start.policies else None
    return _continued(subject, start, contexts.repeat(len(start.policies) or 1), schedules, noise)


def _continued(
    subject: Evaluation, start: Stage, contexts: Array, schedules: Array | None, temperature: float
) -> Sequences:
    """Return the real steps of each of the `contexts`, followed by the generated ones."""
    new = subject.run.generate(
        start.real.select(contexts),
        policy=schedules,
        length=start.new,
        context=start.given,
        temperature=temperature,
    )
    both = end_to_end(_real(subject, start).select(contexts, slice(start.given)), new)
    rows = np.arange(len(both.values))
    given, made = np.split(rows, [len(contexts) * start.given])
    order = np.c_[given.reshape(len(contexts), -1), made.reshape(len(contexts), -1)].ravel()
    return both.take(order, new.lengths + start.given, np.arange(len(contexts)))
