"""A paragraph for the methods of a paper, made from what the run has stored."""

import re
from pathlib import Path

from seqdis.cli.report.markup import counted, widget
from seqdis.cli.report.paths import Paths, is_path
from seqdis.cli.report.provenance import changed_settings, typed
from seqdis.cli.report.recordings import nothing_held_out
from seqdis.core import EncodesFactors, Run
from seqdis.core.config.resolve import IN_MEMORY
from seqdis.core.refining.summary import describe_refinements
from seqdis.core.section import Section, Subject
from seqdis.core.storage.folder import RunFolder

_PDVAE = "Anonymous, Policy Disentangled Variational Autoencoder, submitted to ICLR 2024"
_TDVAE = "Gregor et al., Temporal Difference Variational Auto-Encoder, 2019"
_HQA = "Williams et al., Hierarchical Quantized Autoencoders, 2020"
_FAVAE = (
    "Yamada et al., FAVAE: Sequence Disentanglement using Information Bottleneck Principle, 2019"
)
_MOCOGAN = "Tulyakov et al., MoCoGAN: Decomposing Motion and Content for Video Generation, 2018"
# By model. The baselines of factors are as the FAVAE paper has them.
_PAPERS = {
    **dict.fromkeys(("pdvae", "pdvae-knn", "pdvae-mixture"), (_PDVAE,)),
    **dict.fromkeys(("pdvae-hqa", "pdvae-hqa-moved", "pdvae-paper"), (_PDVAE, _TDVAE, _HQA)),
    **dict.fromkeys(("tdvae", "tdvae-moved", "tdvae-paper"), (_TDVAE,)),
    **dict.fromkeys(("favae", "favae-0.1", "time-conv-ae", "beta-vae", "fhvae"), (_FAVAE,)),
    **dict.fromkeys(("mocogan", "mocogan-unlabelled"), (_MOCOGAN,)),
    "hqa": (_HQA,),
}
# A notice may end with advice on a flag, which is not for the reader of a paper.
_ADVICE = re.compile(r"(?:;|(?<=\.)) (?:(?!; |\. ).)*(?<!\S)--[a-z].*", re.DOTALL)
_MAX_NOTICES = 8
_MAX_NAMED = 12


def methods(subject: Subject) -> Section:
    text = "A paragraph for a paper. Check it, and add how the data was recorded."
    paragraph = widget("copyable", text=methods_paragraph(subject.run))
    return Section(title="Methods", parts=[text, paragraph])


def methods_paragraph(run: Run) -> str:
    """Say what the data was, what was masked or taught, and which settings and version were used.

    It ends with what to cite.
    """
    notices = [_ADVICE.sub("", Paths.of(run).hidden(each)) for each in run.notices[:_MAX_NOTICES]]
    sentences = [
        _data(run),
        *(f"{notice.rstrip('.')}." for notice in notices),
        *["Further notes on the data are in the run's run.json."]
        * (len(run.notices) > len(notices)),
        *_model(run),
        *describe_refinements(run.refinements).summary,
    ]
    if papers := _PAPERS.get(run.config.model.name):
        how = "The method is adapted from" if run.departures else "The method follows"
        sentences.append(f"{how} {'; '.join(papers)}.")
    return " ".join(sentences)


def _data(run: Run) -> str:
    trained, source = run.description, run.config.data.source
    manifest = RunFolder(run.path).read_manifest()
    sequences = len({index for part in manifest.split.values() for index in part})
    if trained.kind == "video":
        colours, height, width = trained.shape
        what = f"{'grey' if colours == 1 else 'colour'} video of {width} × {height} pixels"
    elif body := trained.body:
        what = counted(len(body.parts), "body point")
        what += f" in {2 + body.has_height}D{_named(body.parts)}"
    else:
        what = f"{counted(trained.shape[0], 'channel')}{_named(trained.channels)}"
    origin = "" if source == IN_MEMORY else f" from {Path(source).name}"
    rate = f" at {trained.rate:.4g} Hz" if trained.rate else ""
    spans = sorted(span for own in manifest.stretches.values() for span in own)
    whole = sum({name: stop for name, _, stop in spans}.values())
    steps = f", {counted(whole, 'step')} in all" if whole else ""
    if nothing_held_out(run.path):
        split = "All were used for training and for scoring."
    else:
        scored = counted(len(manifest.split["test"]), "sequence")
        parts = set(manifest.split["test"]) & set(manifest.split["train"])
        split = (
            f"Training used {counted(trained.steps, 'step')}, and {'parts of ' * bool(parts)}"
            f"{scored} {'was' if scored == '1 sequence' and not parts else 'were'} held out for "
            "scoring."
        )
    return f"The data were {counted(sequences, 'sequence')}{origin}: {what}{rate}{steps}. {split}"


def _named(names: tuple[str, ...]) -> str:
    return f" ({', '.join(names)})" if 0 < len(names) <= _MAX_NAMED else ""


def _model(run: Run) -> list[str]:
    manifest, config = RunFolder(run.path).read_manifest(), run.config
    version = manifest.versions.get("seqdis") or manifest.versions.get("seqdis-core", "")
    changed = changed_settings(run)
    if changed is None:
        settings = "the settings of its config.toml"
    else:
        options = [
            f"{key} = {Path(value).name if is_path(key, value) else typed(value)}"
            for key, value in changed.items()
            if key not in ("train.seed", "train.device")
        ]
        settings = f"default settings{' except ' * bool(options)}{', '.join(options)}"
    sentences = [
        f"The data were analysed with seqdis {version.partition('+')[0]}, using the preset "
        f"{config.preset} with seed {config.train.seed} and {settings}."
    ]
    if run.policies:
        count = run.refinements[0].before if run.refinements else run.policies
        chosen = getattr(config.model, "policies", None) == "auto" and not run.refinements
        found = counted(count, "policy (a discrete state)", "policies (discrete states)")
        sentences.append(f"The model found {found}{', and chose that number itself' * chosen}.")
        if config.model.name == "pdvae":
            sentences.append(
                "Candidate segmentations came from sticky hidden Markov models of window features "
                "at several time scales, and a pretrained ranking chose among them."
            )
    elif run.offers(EncodesFactors):
        sentences.append("The model encodes each sequence as continuous factors.")
    if manifest.surveyed_whole:
        sentences.append("The policies were sought in the held-out steps too.")
    return sentences
