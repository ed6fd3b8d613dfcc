"""The summary: what was found, how certain it is, and what to try next."""

from pathlib import Path

from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.paths import Paths, paths
from seqdis.cli.report.provenance import repeat_command
from seqdis.cli.report.recordings import nothing_held_out, recordings, source_warnings
from seqdis.cli.stored import is_refinable
from seqdis.core import EncodesFactors, Findings, RollsOut, Run, SegmentsPolicies
from seqdis.core.section import Section, Subject
from seqdis.core.shell import quoted
from seqdis.seqvae.metrics.label_table import HEADING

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


def summary(subject: Subject) -> Section:
    run, findings = subject.run, subject.findings
    tiles = [
        (form.format(findings.metrics[name]), meaning)
        for name, (form, meaning) in _HEADLINE.items()
        if findings.metrics.get(name) is not None
    ]
    if run.policies:
        tiles.insert(0, (str(run.policies), "policy" if run.policies == 1 else "policies"))
    on_cards, places = subject.shared(recordings) is not None, subject.shared(paths)
    sentences = [each for each in findings.summary if not (on_cards and each.startswith(HEADING))]
    box = widget(
        "summary_box",
        tiles=tiles,
        summary=list(map(places.hidden, sentences)),
        warnings=list(map(places.hidden, (*subject.shared(source_warnings), *findings.warnings))),
        certainty=_certainty(subject),
        steps=_all_next_steps(subject, places),
        advice=places.advice(run.config.data.source),
    )
    return Section(title="Summary", parts=[box])


def _certainty(subject: Subject) -> list[str]:
    run, sentences = subject.run, []
    retrained = any(one.generator_steps for one in run.refinements)
    cap = None if retrained else run.config.train.max_steps
    if run.generator and cap and cap < run.config.train.steps:
        sentences.append(f"Training was cut short, at {cap:,} of {run.config.train.steps:,} steps.")
    if (found := subject.shared(recordings)) and found.segments.policies > 1:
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


def _all_next_steps(subject: Subject, places: Paths) -> dict[str, str]:
    run = subject.run
    folder, data = places.relative(run.path.resolve()), places.relative(run.config.data.source)
    steps = next_steps(run, subject.findings, folder, data)
    seeds = f"{repeat_command(run, places, 'sweep', without=('train.seed',))} --seeds 5"
    # A sweep would find the policies anew, without the refinements.
    return steps if run.refinements else steps | {"Try more seeds": seeds}


def next_steps(
    run: Run, findings: Findings, folder: Path, data: str | Path | None
) -> dict[str, str]:
    """Return commands by what they do, the most useful first."""
    on_data = (folder, "--data", data) if data else (folder,)
    picture = "gif" if run.description.kind == "video" else "png"
    steps: dict[str, tuple[object, ...]] = {}
    if run.offers(SegmentsPolicies):
        steps["Label every step"] = "segment", *on_data, "--out", "segments.csv"
        steps["Watch each policy"] = "film", folder, "--out", "policies.mp4"
    if not run.generator:
        steps["Add the generator"] = "train", "--out", folder, "--resume"
    elif run.offers(RollsOut):
        switches = run.policies > 1
        schedule = ("--policy", "0:8,1:8") if switches else ()
        steps["Generate"] = "generate", folder, *schedule, "--out", f"new.{picture}"
    if run.policies:
        labelled = findings.details.get("label_of_policy")
        steps["Name the policies"] = "name", folder, "--from-labels" if labelled else "0=NAME"
        if is_refinable(run):
            examples = "--examples", "examples.csv"
            steps["Teach it your behaviours"] = "refine", folder, *examples, "--out", "NEW"
        if run.description.sequences > 1 and not run.registry.find(
            "dataset", run.config.data.source
        ):
            columns = "--meta", "animals.csv", "--by", "group", "--unit", "animal"
            steps["Compare groups"] = "compare", folder, *columns, "--out", "groups.svg"
    if run.offers(EncodesFactors):
        steps["Draw the traversals"] = "traverse", folder, "--out", f"factors.{picture}"
        steps["Export the codes"] = "encode", *on_data, "--out", "factors.csv"
        steps["Reconstruct"] = "reconstruct", *on_data, "--out", f"decoded.{picture}"
    return {purpose: quoted("seqdis", *words) for purpose, words in steps.items()}
