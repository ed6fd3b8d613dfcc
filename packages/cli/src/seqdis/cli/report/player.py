"""The sections about what the model generates. Every roll-out is made in advance."""

from itertools import product

import numpy as np
from attrs import frozen

from seqdis.cli.figures.style import policy_titles
from seqdis.cli.report.contrasts import contrasts
from seqdis.cli.report.examples import origins_of
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.media import Media, how_to_read, pack
from seqdis.cli.report.paths import paths
from seqdis.cli.report.policies import by_share
from seqdis.cli.report.recordings import recordings, scored_name
from seqdis.cli.times import time_text, unit_of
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
_MAX_SCHEDULES = 216
# Bound the time that the roll-outs take, and the size of the page.
_MAX_CLIPS = {"video": 192, "series": 864}
_MAX_VALUES = {"video": 48_000_000, "series": 700_000}
# Times as many, if large frames would otherwise leave only a short film or few contexts.
_MAX_OVERRUN = 2.5


@frozen(kw_only=True, eq=False)
class RolloutPlan:
    """What every roll-out of the report starts from.

    Attributes:
        real: Held-out clips: `given` steps, then as many as there are of the `new` that follow.
        policies: Those on offer, commonest first. A model without policies has none.
        budget: How many clips a section may generate.
    """

    real: Sequences
    given: int
    new: int
    policies: list[int]
    budget: int


def rollout_plan(subject: Evaluation) -> RolloutPlan | None:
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
    steps, needed = _MAX_VALUES[kind] / size, choices * _SEVERAL_CONTEXTS
    room = _MAX_OVERRUN * steps / needed
    new = max(shortest, int(min(longest, lasting, typical, room)) // 6 * 6)
    # Inputs and partners have no more future than the clips hold.
    new = (
        min(new, (typical - given) // 6 * 6 or typical - given)
        if subject.run.description.driven
        else new
    )
    budget = int(min(_MAX_CLIPS[kind], np.clip(needed, steps / new, _MAX_OVERRUN * steps / new)))
    budget = max(min(budget, needed), subject.run.affordable(budget))
    contexts = int(np.clip(budget // choices, *_CONTEXTS))
    length = min(given + new, typical)
    fitting = sequences.lengths // length
    starts = sequences.starts.repeat(fitting) + length * count_within(fitting)
    if kind == "series":
        holes = np.isnan(sequences.values[starts[:, None] + np.arange(given)]).sum((1, 2))
        starts = starts[holes <= np.median(holes)]
    starts = np.unique(starts[(np.arange(contexts) * 2 + 1) * len(starts) // (2 * contexts)])
    return RolloutPlan(
        real=sequences.timed().clips(starts, length),
        given=given,
        new=new,
        policies=policies[: max(2, budget // len(starts))],
        budget=budget,
    )


def mean_rollouts(subject: Evaluation) -> Sequences:
    """Each context in turn under each policy, with no noise."""
    plan = subject.shared(rollout_plan)
    assert plan is not None
    return _under_each(subject, plan, np.arange(len(plan.real)), 0)


def player(subject: Subject) -> Section | None:
    """Every schedule of as many stretches as the page can afford, for as many contexts."""
    if (plan := subject.shared(rollout_plan)) is None or len(plan.policies) < 2:
        return None
    choices, count = len(plan.policies), len(plan.real)
    budget = min(_MAX_SCHEDULES, plan.budget // min(2, count))
    # The other contexts keep a film of each policy.
    spare = plan.budget - (count - 1) * choices
    turns = 3 if choices**3 <= budget else 2 if choices**2 <= spare else 1
    turns = 1 if plan.new % turns else turns
    orders = np.array(list(product(plan.policies, repeat=turns)))
    switching = min(count, plan.budget // len(orders)) if turns > 1 else 0
    parts = [subject.shared(mean_rollouts)] if switching < count else []
    parts = [part.select(range(switching * choices, count * choices)) for part in parts]
    if switching:
        schedules = np.tile(orders.repeat(plan.new // turns, axis=1), (switching, 1))
        origins = np.arange(switching).repeat(len(orders))
        parts.insert(0, _continued(subject, plan, origins, schedules, 0))
    media = _media(subject, plan, parts)
    sizes = np.where(np.arange(count) < switching, len(orders), choices)
    contexts = [
        {
            "origin": " at ".join(origin),
            "first": int(sizes[:index].sum()),
            "turns": turns if index < switching else 1,
            "command": _command(subject, plan, index),
            "times": _time_labels(subject.shared(mean_rollouts).select([index * choices]), plan),
        }
        for index, origin in enumerate(origins_of(plan.real))
    ]
    what = f"the policy for each stretch of {plan.new // turns} steps" if switching else "a policy"
    text = (
        f"Pick a context of {counted(plan.given, 'real step')} of {scored_name(subject.run.path)}"
        f", and {what}. The model generates the rest, with no noise. {_left_out(subject, plan)}"
    )
    if switching < count:
        first = f" past context {switching}" * bool(switching)
        text += f"The page has no room for changes of policy{first}; seqdis generate makes any. "
    control = widget(
        "player",
        media=media,
        contexts=contexts,
        policies=_titled(subject, plan),
        stretches=turns,
        advice=subject.shared(paths).advice(),
    )
    return Section(title="Player", parts=[text + how_to_read(media), control])


def roll_outs(subject: Subject) -> Section | None:
    """The grid of policies by contexts, and samples of one context."""
    if (plan := subject.shared(rollout_plan)) is None:
        return None
    count, titles = len(plan.real), _titled(subject, plan) or {None: "Generated"}
    samples = int(np.clip(plan.budget // len(titles) - count, *_SAMPLES))
    noisy = _under_each(subject, plan, np.zeros(samples, int), 1)
    media = _media(subject, plan, [_real(subject, plan), subject.shared(mean_rollouts), noisy])
    clips = count + np.arange((count + samples) * len(titles)).reshape(-1, len(titles))
    rows = [(None, "Real", [*range(count), *[None] * samples])]
    rows += [(*head, own) for head, own in zip(titles.items(), clips.T.tolist(), strict=True)]  # type: ignore[misc]
    columns = [" at ".join(origin) for origin in origins_of(plan.real)]
    columns += [f"Sample {index + 1}" for index in range(samples)]
    left_out = _left_out(subject, plan)
    how = f"under {'each' if left_out else 'every'} policy" if plan.policies else "as expected"
    text = (
        f"Each column starts with the same {counted(plan.given, 'real step')} of "
        f"{scored_name(subject.run.path)}, marked in grey, and goes on {how}. The samples add the "
        f"model's noise to the first column. {left_out}{how_to_read(media)}"
    )
    grid = widget("grid", media=media, columns=columns, rows=rows, name="roll-outs")
    return Section(title="Roll-outs", parts=[text, grid])


def _command(subject: Subject, plan: RolloutPlan, context: int) -> str:
    """Return the command that continues a context. The script adds the schedule."""
    run, real = subject.run, plan.real.select([context])
    folder = subject.shared(paths).relative(run.path.resolve())
    origin = "--from", real.ids[0], "--start", real.step_times[0], "--context", plan.given
    out = "new.gif" if real.kind == "video" else "new.csv"
    return quoted("seqdis", "generate", folder, *origin, "--temperature", 0, "--out", out)


def _time_labels(clip: Sequences, plan: RolloutPlan) -> list[str]:
    """Return each step's time. Times that are text cannot be carried on, so steps are counted."""
    if clip.times is None:
        return [f"step {step + 1}" for step in range(plan.given + plan.new)]
    unit = unit_of(plan.real)
    return [f"{time_text(time)} {unit}".strip() for time in clip.times]


def _left_out(subject: Subject, plan: RolloutPlan) -> str:
    if not (others := by_share(subject)[len(plan.policies) :]):
        return ""
    return (
        f"The page has room for the {len(plan.policies)} commonest policies only. For "
        f"{', '.join(map(str, sorted(others)))}, use seqdis generate --policy. "
    )


def _titled(subject: Subject, plan: RolloutPlan) -> dict[int | None, str]:
    model = subject.run.model
    if not isinstance(model, InfersPolicies):
        return {}
    titles = policy_titles(subject.run, model.policies, subject.findings)
    return {policy: titles[policy] for policy in plan.policies}


def _media(subject: Subject, plan: RolloutPlan, parts: list[Sequences]) -> Media:
    channels = (
        subject.shared(contrasts).discriminative_channels() if subject.shared(recordings) else ()
    )
    return pack(end_to_end(*parts), subject.run.description, channels) | {"given": plan.given}


def _real(subject: Evaluation, plan: RolloutPlan) -> Sequences:
    body = subject.run.description.body
    return body.to_points(plan.real) if body else plan.real


def _under_each(subject: Evaluation, plan: RolloutPlan, contexts: Array, noise: float) -> Sequences:
    constant = np.tile(plan.policies, len(contexts))[:, None].repeat(plan.new, axis=1)
    schedules = constant if plan.policies else None
    return _continued(subject, plan, contexts.repeat(len(plan.policies) or 1), schedules, noise)


def _continued(
    subject: Evaluation,
    plan: RolloutPlan,
    contexts: Array,
    schedules: Array | None,
    temperature: float,
) -> Sequences:
    """Return the real steps of each of the `contexts`, followed by the generated ones."""
    new = subject.run.generate(
        plan.real.select(contexts),
        policy=schedules,
        length=plan.new,
        context=plan.given,
        temperature=temperature,
    )
    both = end_to_end(_real(subject, plan).select(contexts, slice(plan.given)), new)
    rows = np.arange(len(both.values))
    given, made = np.split(rows, [len(contexts) * plan.given])
    order = np.c_[given.reshape(len(contexts), -1), made.reshape(len(contexts), -1)].ravel()
    return both.take(order, new.lengths + plan.given, np.arange(len(contexts)))
