"""The sections about the data, the training, the metrics and how to repeat the run."""

import json
from pathlib import Path
from typing import Any

from seqdis.cli.figures.losses import loss_figure
from seqdis.cli.output import labelled_metrics
from seqdis.cli.report.markup import as_html, counted, number, widget
from seqdis.cli.report.paths import Paths, is_path, paths, paths_among
from seqdis.cli.report.recordings import nothing_held_out, scored_name, source_warnings
from seqdis.cli.stored import log_of
from seqdis.core import InputError, Run
from seqdis.core.config.resolve import IN_MEMORY, as_stored, resolve, to_settings
from seqdis.core.config.settings import Settings
from seqdis.core.data.column_names import listed
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.core.storage.folder import CONFIG, EXAMPLES, RunFolder

_MAX_STAGES = 6
_MAX_NOTICES = 30
_FLAGS = {
    "model.policies": "--policies",
    "train.seed": "--seed",
    "train.max_steps": "--steps",
    "train.device": "--device",
}


def data(subject: Subject) -> Section:
    run = subject.run
    trained, tested = run.description, RunFolder(run.path).read_manifest().split.get("test", ())
    if trained.kind == "video":
        colours, height, width = trained.shape
        step = f"A {'grey' if colours == 1 else 'colour'} frame, {width} wide and {height} high"
    elif trained.body:
        step = (
            f"A pose of {counted(len(trained.body.parts), 'point')}: {listed(trained.body.parts)}"
        )
    else:
        step = f"{counted(trained.shape[0], 'channel')}: {listed(trained.channels) or 'unnamed'}"
    source = run.config.data.source
    facts = {
        "Source": "Passed from Python" if source == IN_MEMORY else Path(source).name,
        "One step": step,
        "Rate": f"{trained.rate:.4g} steps a second" if trained.rate else "Not known",
        "Training": f"{counted(trained.steps, 'step')} of {counted(trained.sequences, 'sequence')}",
        "Held out": f"{counted(len(tested), 'sequence')}, whole or in part",
    }
    if subject.shared(source_warnings):
        facts["Source"] += ", which has changed since"
    if nothing_held_out(run.path):
        facts["Held out"] = "Nothing: the dataset scores the sequences that it trains on"
    notices = widget(
        "items", texts=list(map(subject.shared(paths).hidden, run.notices[:_MAX_NOTICES]))
    )
    return Section(title="Data", parts=[widget("facts", facts=facts), notices])


def training(subject: Subject) -> Section | None:
    run = subject.run
    last = {record["stage"]: record for record in log_of(run) if "loss" in record}
    if not last:
        return None
    text = "The loss of each stage. If validation rises while training falls, it overfits."
    rows = [
        {
            "stage": stage,
            "term": term,
            "training": value,
            "validation": record.get(f"validation_{term}"),
        }
        for stage, record in last.items()
        for term, value in record.items()
        if term not in ("stage", "step") and not term.startswith("validation_")
    ]
    figures = [loss_figure(run, stage) for stage in list(last)[-_MAX_STAGES:]]
    terms = widget("folded", title="The last value of each term", content=as_html(rows))
    return Section(title="Training", parts=[text, *figures, terms])


def metrics(subject: Subject) -> Section | None:
    if not (values := labelled_metrics(subject.findings)):
        return None
    facts = {name: number(value) or "not scored" for name, value in values.items()}
    text = f"Scored on {scored_name(subject.run.path)}, unless the name says otherwise."
    return Section(title="Metrics", parts=[text, widget("facts", facts=facts)])


def repeat(subject: Subject) -> Section:
    run, places = subject.run, subject.shared(paths)
    versions = RunFolder(run.path).read_manifest().versions
    used = [run.config.data.source, *paths_among(RunFolder(run.path).read_config())]
    command = repeat_command(run, places)
    if run.refinements:
        last = run.refinements[-1]
        used, command = [last.run, last.data] if last.run else used, _refine_command(run, places)
    config = widget("code", text=_config_text(run))
    parts = [
        widget("code", text=command),
        places.advice(*used),
        f"It ran with {', '.join(f'{name} {version}' for name, version in versions.items())}.",
        widget("folded", title=f"Every option ({CONFIG}, without folders)", content=config),
    ]
    if run.departures:
        departures = widget("items", texts=run.departures)
        parts.append(
            widget("folded", title="How the preset departs from its paper", content=departures)
        )
    return Section(title="Repeat this run", parts=parts)


def _config_text(run: Run) -> str:
    """Spell the options as TOML's dotted keys."""
    lines = []
    for key, value in RunFolder(run.path).read_config().items():
        shown = Path(value).name if is_path(key, value) else value
        lines.append(f"{key} = {json.dumps(shown, ensure_ascii=False)}")
    return "\n".join(lines)


def changed_settings(run: Run) -> Settings | None:
    """Return the options that differ from what the preset gives for this data.

    None if the data has moved, for without it the preset's values are unknown.
    """
    used, kind = RunFolder(run.path).read_config(), run.description.kind
    base = {key: used[key] for key in ("preset", "data.source")}
    try:
        wanted = to_settings(resolve(as_stored(used, run.registry), run.registry, kind))
        other = wanted["model.name"] != resolve(base, run.registry, kind).model.name
        model = {"model.name": wanted["model.name"]} if other else {}
        default = to_settings(resolve(base | model, run.registry, kind))
    except InputError:
        return None
    return model | {key: value for key, value in wanted.items() if value != default.get(key)}


def repeat_command(
    run: Run, places: Paths, verb: str = "train", without: tuple[str, ...] = ()
) -> str:
    """Name the preset, the data, and every option that differs from what those two give."""
    source = places.relative(run.config.data.source)
    if (changed := changed_settings(run)) is None:
        config = places.relative(run.path.resolve() / CONFIG)
        return quoted("seqdis", verb, "--config", config, "--data", source)
    words = ["seqdis", verb, run.config.preset, "--data", source]
    for key in (key for key in changed if key not in without):
        value = places.relative(own) if is_path(key, own := changed[key]) else typed(own)
        words += [_FLAGS[key], value] if key in _FLAGS else ["--set", f"{key}={value}"]
    return quoted(*words, *["--no-generator"] * (verb == "train" and not run.generator))


def _refine_command(run: Run, places: Paths) -> str:
    """Return the last refinement. What came before it is in the report of the run it refined."""
    last = run.refinements[-1]
    words: list[str | Path] = []
    for group in last.wish.merge:
        words += ["--merge", typed(group)]
    for policy in last.wish.split:
        words += ["--split", str(policy)]
    if last.examples:
        words += ["--examples", places.relative(run.path.resolve() / EXAMPLES)]
    if last.wish.level:
        words += ["--level", str(last.wish.level)]
    if last.wish.policies:
        words += ["--policies", str(last.wish.policies)]
    if last.run is None:
        return f"{repeat_command(run, places)} {quoted(*words)}"
    if last.generator_steps:
        words += ["--steps", str(last.generator_steps)]
    parent, data = map(places.relative, (last.run, last.data))
    return quoted("seqdis", "refine", parent, "--data", data, *words, "--seed", str(last.seed))


def typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
