"""The PDVAE paper's figures, from its own method or from our default.

5: one opening under every policy. 6: the policy layer trained alone and jointly (also Figures 11
and 12). 7: switching. 8: samples. 1: clips of Table 1's MoCoGAN.
"""

import argparse

import numpy as np
import torch
from matplotlib.figure import Figure
from pdvae_runs import DATASETS, Trials, arguments, trials_on
from sklearn.decomposition import PCA

from seqdis.cli.figures.style import blank, colour_of, styled
from seqdis.core import InfersPolicies, Run, Sequences, write
from seqdis.core.data.sheet import Sheet
from seqdis.seqvae.metrics.contexts import HORIZON, VIDEO_CONTEXT
from seqdis.seqvae.metrics.matching import Matching
from seqdis.seqvae.papers.hqa.model import find_compressor

_FRAMES = slice(0, 20, 3)


@styled
@torch.no_grad()
def policy_spaces(trials: Trials) -> Figure:
    figure = blank(8.5, 7, "The policy layer trained alone and jointly")
    joint = trials.paper()
    alone = trials.train("hqa", {"model.top_codes": 4, "model.stack": joint.folder}, name="alone")
    runs = {"Alone": alone.run(), "Jointly": joint.run()}
    for (above, below), (title, run) in zip(figure.subplots(2, 2).T, runs.items(), strict=True):
        compressor, held_out = find_compressor(run.model.cpu()), run.read()
        assert compressor
        clips, labels = (
            torch.tensor(np.asarray(held_out))[:, :, None] / 255,
            np.asarray(held_out.labels),
        )
        top = compressor.stack[-1]
        encoded = top.encode(compressor.stack.input_of(compressor.planes(clips), -1))
        hits = Matching.of(labels, top.nearest(encoded).flatten().numpy(), 4).hits
        plane = PCA(2).fit(encoded.flatten(1))
        points = plane.transform(encoded.flatten(1))
        for label, name in enumerate(held_out.class_names):
            above.scatter(*points[labels == label].T, 5, colour_of(label), label=name)
        codes = plane.transform(top.quantizer.codebook.vectors.numpy(force=True))
        above.scatter(*codes.T, 60, "black", marker="x", label="codes")
        above.set(title=f"{title}: the code gives the direction of {hits.sum() / len(labels):.0%}")
        shown = clips[[np.flatnonzero(labels == label)[0] for label in range(4)]]
        strips = torch.stack([shown, compressor.reconstruct(shown)], 1).flatten(0, 1)[:, _FRAMES, 0]
        below.imshow(strips.transpose(1, 2).flatten(2).flatten(0, 1), cmap="gray", vmin=0, vmax=1)
        below.set(title="Clips, each above its decoded code", xticks=[], yticks=[])
    figure.legend(
        *above.get_legend_handles_labels(), loc="outside upper center", ncols=5, markerscale=1.5
    )
    return figure


def continued(run: Run, schedules: list[str], temperature: float) -> Sheet:
    """One held-out opening, continued under each schedule. A row is named by its policies."""
    clip, rows = run.read().select([0]), []
    for seed, schedule in enumerate(schedules):
        new = run.generate(clip, policy=schedule, temperature=temperature, seed=seed)
        rows.append(np.concatenate([np.asarray(clip)[0, :VIDEO_CONTEXT], np.asarray(new)[0]]))
    title = f"{VIDEO_CONTEXT} real frames, then generated ones under POLICY:STEPS"
    cells = Sequences.from_array(np.stack(rows))
    return Sheet(
        cells=cells, columns=1, title=title, row_titles=tuple(schedules), given=VIDEO_CONTEXT
    )


def from_noise(run: Run) -> Sheet:
    """Two clips of each category."""
    assert isinstance(run.model, InfersPolicies)
    policies, clips = range(run.model.policies), run.read().select([0, 1])
    made = [np.asarray(run.generate(clips, policy=k, seed=k, length=HORIZON)) for k in policies]
    titles = tuple(name for name in run.description.classes for _ in range(len(clips)))
    cells = Sequences.from_array(np.concatenate(made))
    return Sheet(cells=cells, columns=1, title="MoCoGAN, from noise", row_titles=titles)


def drawn(number: int, options: argparse.Namespace) -> Figure | Sheet:
    if number == 1:
        return from_noise(Trials(options, "moving-mnist").paper("mocogan").run())
    if number == 6:
        return policy_spaces(Trials(options, "moving-mnist"))
    trials = trials_on(
        options, options.dataset or {5: "moving-mnist", 7: "kth", 8: "vizdoom"}[number]
    )
    run, half = (trials.paper() if options.paper else trials.default()).run(), HORIZON // 2
    if number == 5:
        assert isinstance(run.model, InfersPolicies)
        return continued(run, [f"{policy}:{HORIZON}" for policy in range(run.model.policies)], 0)
    whole = [f"{policy}:{HORIZON}" for policy in (0, 1)]
    if number == 7:
        return continued(run, [*whole, f"0:{half},1:{half}", f"1:{half},0:{half}"], 0)
    return continued(run, sorted(2 * whole), 1)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("figures", nargs="+", type=int, choices=(1, 5, 6, 7, 8))
    parser.add_argument("--dataset", choices=DATASETS, help="by default the paper's for the figure")
    parser.add_argument("--paper", action="store_true", help="draw 5, 7 and 8 from pdvae-paper")
    options = parser.parse_args()
    for number in options.figures:
        write(drawn(number, options), file := options.out / f"pdvae-figure-{number}.png")
        print(file)


if __name__ == "__main__":
    main()
