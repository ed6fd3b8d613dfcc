"""The first section: what was found, how sure it is, and what to try next."""

from seqdis.cli.refinable import is_refinable
from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.paths import Paths, paths
from seqdis.cli.report.provenance import repeat_command
from seqdis.cli.report.recordings import nothing_held_out, recordings
from seqdis.cli.report.source import source_warnings
from seqdis.core import EncodesFactors, InfersPolicies, RollsOut, Run
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.seqvae.metrics.label_table import OPENING

# The metrics that a reader wants first, with their format and their meaning.
_HEADLINE = {
    "policy_accuracy": ("{:.1%}", "agreement with the labels that were scored"),
    "pi_accuracy": ("{:.1%}", "of generated clips show the policy asked for"),
    "forecast_gain_over_last": ("{:+.1f} dB", "forecast against repeating the last step"),
    "active_latents": ("{}", "latents in use"),
    "explained_variance": ("{:.1%}", "of the variation explained"),
    "mig": ("{:.2f}", "mutual information gap, of at most 1"),
}
_FEW_SEQUENCES = 10


def verdict(subject: Subject) -> Section:
    run, findings = subject.run, subject.findings
    tiles = [
        (form.format(findings.metrics[name]), meaning)
        for name, (form, meaning) in _HEADLINE.items()
        if findings.metrics.get(name) is not None
    ]
    if isinstance(run.model, InfersPolicies):
        tiles.insert(
            0, (str(run.model.policies), "policy" if run.model.policies == 1 else "policies")
        )
    on_cards, places = subject.shared(recordings) is not None, subject.shared(paths)
    summary = [each for each in findings.summary if not (on_cards and each.startswith(OPENING))]
    box = widget(
        "verdict",
        tiles=tiles,
        summary=list(map(places.hidden, summary)),
        warnings=list(map(places.hidden, (*subject.shared(source_warnings), *findings.warnings))),
        certainty=_certainty(subject),
        steps=_next_steps(run, places),
        advice=places.advice(run.config.data.source),
    )
    return Section(title="Verdict", parts=[box])


def _certainty(subject: Subject) -> list[str]:
    run, sentences = subject.run, []
    retrained = any(one.generator_steps for one in run.refinements)
    cap = None if retrained else run.config.train.max_steps
    if run.generator and cap and cap < run.config.train.steps:
        sentences.append(f"Training was cut short, at {cap:,} of {run.config.train.steps:,} steps.")
    if (found := subject.shared(recordings)) and found.segments.probability.shape[1] > 1:
        sure = found.segments.probability.max(1).mean()
        sentences.append(
            f"The model is on average {sure:.0%} sure of a step's policy in {found.name}, which "
            "does not show that it is right."
        )
    if nothing_held_out(run.path):
        sentences.append("Nothing is held out: the scores are of the sequences that it trained on.")
    elif len(subject.sequences) < _FEW_SEQUENCES:
        few = counted(len(subject.sequences), "sequence")
        sentences.append(f"The held-out data comes from only {few}, so its numbers are rough.")
    shown = found.sequences if found else subject.sequences
    if shown.labels is None and shown.step_labels is None:
        sentences.append("There are no labels to check against, so judge the examples by eye.")
    return [*sentences, "This is one seed. A sweep shows whether others find the same."]


def _next_steps(run: Run, places: Paths) -> dict[str, str]:
    """Return commands by what they do."""
    model, source = run.model, run.config.data.source
    folder, data = (quoted(places.spelled(each)) for each in (run.path.resolve(), source))
    picture = "gif" if run.description.kind == "video" else "png"
    steps = {}
    if isinstance(model, InfersPolicies):
        steps["Label every step"] = f"segment {folder} --data {data} --out policies.csv"
        steps["Name the policies"] = f"name {folder} 0=NAME"
        if is_refinable(run):
            steps["Teach it your behaviours"] = f"refine {folder} --examples examples.csv --out NEW"
        if run.description.sequences > 1 and not run.registry.find("dataset", source):
            columns = "--meta animals.csv --by group --unit animal"
            steps["Compare groups"] = f"compare {folder} {columns} --out groups.svg"
    elif isinstance(model, EncodesFactors):
        steps["Export the codes"] = f"encode {folder} --data {data} --out factors.csv"
        steps["Draw the traversals"] = f"traverse {folder} --out factors.{picture}"
    if isinstance(model, RollsOut):
        switch = "--policy 0:8,1:8 " * (isinstance(model, InfersPolicies) and model.policies > 1)
        steps["Generate more"] = f"generate {folder} {switch}--out new.{picture}"
    if not run.generator:
        steps["Add the generator"] = f"train --out {folder} --resume"
    seeds = f"{repeat_command(run, places, 'sweep', without=('train.seed',))} --seeds 5"
    commands = {purpose: f"seqdis {line}" for purpose, line in steps.items()}
    # A sweep would find the policies anew, without what was done to them.
    return commands if run.refinements else commands | {"Try more seeds": seeds}
