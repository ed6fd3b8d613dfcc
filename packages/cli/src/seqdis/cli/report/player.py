"""The sections about what the model generates. Every roll-out is made in advance."""

from itertools import product

import numpy as np
from attrs import evolve, frozen

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.examples import commonest, stretches
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.policies import origin_of
from seqdis.cli.report.recordings import recordings
from seqdis.cli.report.reels import how_to_read, pack
from seqdis.core import Evaluation, InfersPolicies, RollsOut, Sequences
from seqdis.core.data.sequences import Array, count_within
from seqdis.core.section import Section, Subject

_GIVEN = {"video": 4, "series": 8}
_NEW = {"video": 18, "series": 36}
_CONTEXTS = 4
_SAMPLES = 3
_MOST_POLICIES = 12
_MOST_SCHEDULES = 216
# Bound the time that the roll-outs take, and the size of the page.
_MOST_CLIPS = {"video": 192, "series": _CONTEXTS * _MOST_SCHEDULES}
_MOST_VALUES = {"video": 24_000_000, "series": 500_000}


@frozen(kw_only=True, eq=False)
class Stage:
    """What every roll-out of the report starts from.

    Attributes:
        real: Held-out clips: `given` steps, then as many as there are of the `new` that follow.
        policies: Those on offer. A model without policies has none.
    """

    real: Sequences
    given: int
    new: int
    policies: list[int]

    @property
    def clips_afforded(self) -> int:
        kind, values = self.real.kind, self.new * self.real.values[0].size
        return min(_MOST_CLIPS[kind], _MOST_VALUES[kind] // values)


def stage(subject: Evaluation) -> Stage | None:
    model, sequences = subject.run.model, subject.sequences.unbroken()
    if not isinstance(model, RollsOut):
        return None
    policies = []
    if found := subject.shared(recordings):
        policies = commonest(found.segments, _MOST_POLICIES)
    elif isinstance(model, InfersPolicies):
        policies = list(range(min(model.policies, _MOST_POLICIES)))
    typical = int(np.median(sequences.lengths))
    given, new = max(1, min(_GIVEN[sequences.kind], typical // 2)), _NEW[sequences.kind]
    length = min(given + new, typical)
    fitting = sequences.lengths // length
    starts = sequences.starts.repeat(fitting) + length * count_within(fitting)
    if sequences.kind == "series":
        holes = np.isnan(sequences.values[starts[:, None] + np.arange(given)]).sum((1, 2))
        starts = starts[holes <= np.median(holes)]
    starts = np.unique(starts[(np.arange(_CONTEXTS) * 2 + 1) * len(starts) // (2 * _CONTEXTS)])
    timed = (
        sequences if sequences.times is not None else evolve(sequences, times=sequences.positions)
    )
    real = stretches(timed, starts, np.full(len(starts), length))
    whole = Stage(real=real, given=given, new=new, policies=policies)
    affordable = max(1, whole.clips_afforded // max(1, len(policies)))
    return evolve(whole, real=real.select(range(min(len(real), affordable))))


def player(subject: Subject) -> Section | None:
    """Every schedule of as many stretches as the page can afford."""
    if (start := subject.shared(stage)) is None or len(start.policies) < 2:
        return None
    choices = len(start.policies)
    afforded = min(_MOST_SCHEDULES, start.clips_afforded // min(2, len(start.real)))
    turns = 3 if choices**3 <= afforded else 2 if choices**2 <= start.clips_afforded else 1
    plans = np.array(list(product(start.policies, repeat=turns)))
    contexts = min(len(start.real), max(1, start.clips_afforded // len(plans)))
    schedules = np.tile(plans.repeat(start.new // turns, axis=1), (contexts, 1))
    clips = _continued(subject, start, np.arange(contexts).repeat(len(plans)), schedules, 0)
    reel = pack(clips, subject.run.description) | {"given": start.given}
    text = (
        f"Pick a held-out context of {counted(start.given, 'real step')}, and the policy for each "
        f"stretch of {start.new // turns} steps. The model generates the rest, with no noise. "
        f"{how_to_read(reel)}"
    )
    control = widget(
        "player",
        reel=reel,
        contexts=[origin_of(start.real, index) for index in range(contexts)],
        policies=_titled(subject, start),
        stretches=turns,
        steps=start.new // turns,
    )
    return Section(title="Player", parts=[text, control])


def roll_outs(subject: Subject) -> Section | None:
    """The grid of contexts by policies, and samples of one context."""
    if (start := subject.shared(stage)) is None:
        return None
    description, count = subject.run.description, len(start.real)
    columns = _titled(subject, start) or {None: "generated"}
    samples = min(_SAMPLES, max(2, start.clips_afforded // len(columns)))

    def under_each(contexts: Array, temperature: float) -> Sequences:
        steady = np.tile(start.policies, len(contexts))[:, None].repeat(start.new, axis=1)
        schedules = steady if start.policies else None
        return _continued(subject, start, contexts.repeat(len(columns)), schedules, temperature)

    made = under_each(np.arange(count), 0), under_each(np.zeros(samples, int), 1)
    reel = pack(_end_to_end(_real(subject, start), *made), description) | {"given": start.given}
    clips = count + np.arange((count + samples) * len(columns)).reshape(-1, len(columns))
    means = {f"Context {row + 1}": [row, *clips[row].tolist()] for row in range(count)}
    draws = {f"Sample {row + 1}": [None, *clips[count + row].tolist()] for row in range(samples)}
    text = (
        f"Each row starts with the same {counted(start.given, 'real step')}, marked in grey, and "
        f"goes on {'under every policy' if start.policies else 'as the model expects'}. "
        f"The samples add the model's noise to the first context. {how_to_read(reel)}"
    )
    grid = widget("grid", reel=reel, columns=columns, groups=[means, draws])
    return Section(title="Roll-outs", parts=[text, grid])


def _titled(subject: Subject, start: Stage) -> dict[int | None, str]:
    model = subject.run.model
    if not isinstance(model, InfersPolicies):
        return {}
    titles = policy_titles(subject.run, model.policies, subject.findings)
    return {policy: titles[policy] for policy in start.policies}


def _real(subject: Subject, start: Stage) -> Sequences:
    body = subject.run.description.body
    return body.to_points(start.real) if body else start.real


def _continued(
    subject: Subject, start: Stage, contexts: Array, schedules: Array | None, temperature: float
) -> Sequences:
    """Return the real steps of each of the `contexts`, followed by the generated ones."""
    new = subject.run.generate(
        start.real.select(contexts),
        policy=schedules,
        length=start.new,
        context=start.given,
        temperature=temperature,
    )
    both = _end_to_end(_real(subject, start).select(contexts, slice(start.given)), new)
    rows = np.arange(len(both.values))
    given, made = np.split(rows, [len(contexts) * start.given])
    order = np.c_[given.reshape(len(contexts), -1), made.reshape(len(contexts), -1)].ravel()
    return both.take(order, new.lengths + start.given, np.arange(len(contexts)))


def _end_to_end(*parts: Sequences) -> Sequences:
    lengths = np.concatenate([part.lengths for part in parts])
    anchors = [part.anchors for part in parts if part.anchors is not None]
    return Sequences(
        values=np.concatenate([part.values for part in parts]),
        lengths=lengths,
        ids=np.arange(len(lengths)),
        channels=parts[0].channels,
        anchors=np.concatenate(anchors) if anchors else None,
    )
