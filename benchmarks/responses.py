"""Policies that answer an input or a partner: controllers, agents, rats, a robot and VizDoom."""

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from measured import arguments, print_header, print_row
from responses_made_up import AGENTS, WORLDS, agents, controller, course, lagged, law_outputs
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_mutual_info_score, f1_score
from sklearn.metrics.cluster import contingency_matrix

from seqdis.core import Run, Sequences, train
from seqdis.core.data.sequences import Array
from seqdis.seqvae.metrics.contexts import cut_clips

Scores = Iterator[tuple[str, dict[str, float]]]
CONTEXT = 8


def trained(options: Namespace, name: str, generator: bool = True, **given: Any) -> Run:
    settings = given.pop("settings", {}) | ({"train.steps": options.steps} if options.steps else {})
    given |= {"generator": generator and options.steps != 0, "seed": options.seed}
    if options.taught and isinstance(given["data"], pl.DataFrame):
        given["examples"] = bouts_of(given["data"])
    return train(out=options.out / f"responses-{name}", overwrite=True, settings=settings, **given)


def matched(labels: Array, policy: Array) -> tuple[dict[Any, int], float]:
    """Return the policy of each label, one to one, and the accuracy of that."""
    counts = contingency_matrix(labels, policy)
    rows, columns = linear_sum_assignment(-counts)
    pairs = zip(np.unique(labels)[rows].tolist(), np.unique(policy)[columns].tolist(), strict=True)
    return dict(pairs), counts[rows, columns].sum() / len(labels)


def bouts_of(table: pl.DataFrame) -> pl.DataFrame:
    runs = table.group_by("sequence", bout=pl.col("label").rle_id(), maintain_order=True)
    ends = {"start": pl.first("time"), "end": pl.last("time")}
    return runs.agg(**ends, name=pl.first("label").cast(str)).drop("bout")


def controllers(options: Namespace) -> Scores:
    """A counterfactual is 32 steps under each law, from every context, at temperature 0."""
    for laws, inertia in ((6, 0.0), (5, 0.7), (3, 0.0), (4, 0.7))[: options.most]:
        data, new = (controller(options.family, laws, inertia, options.seed + n) for n in (0, 100))
        run = trained(options, "controller", data=data, inputs="a,b")
        found = run.segment(given := run.read(new)).policy
        scores = {"AMI": adjusted_mutual_info_score(new["label"], found), "K": found.max() + 1}
        if run.generator:
            clips, _ = cut_clips(given, CONTEXT + 32, 128)
            real, policies = np.asarray(clips), matched(new["label"].to_numpy(), found)[0]
            targets, correlations = law_outputs(options.family, real[:, CONTEXT:, :2]), []
            for law, policy in policies.items():
                made = run.generate(clips, policy=policy, context=CONTEXT, length=32, temperature=0)
                true = lagged(targets[law], real[:, CONTEXT - 1, 2], inertia)
                correlations.append(np.corrcoef(made.values[:, 2], true.ravel())[0, 1])
            scores["counterfactual"] = sum(correlations) / laws
        yield f"{laws} laws, inertia {inertia}", scores


def agent_scores(options: Namespace) -> Scores:
    """A roll-out does as asked if that law fits its last 30 of 40 steps, and no other fits well."""
    data, new = (agents(options.family, options.seed + n) for n in (0, 100))
    run = trained(options, "agents", data=data, partners=True)
    found, labels = run.segment(given := run.read(new)).policy, given.step_labels
    assert labels is not None
    acting = np.char.endswith(given.ids, "a")
    own = acting.repeat(given.lengths)
    policies, accuracy = matched(labels[own], found[own])
    scores = {
        "accuracy": accuracy,
        "with partners": matched(labels, found)[1],
        "K": found.max() + 1,
    }
    if run.generator:
        clips, _ = cut_clips(given, CONTEXT + 40, 100, acting)
        for agent in AGENTS[:-1]:
            made = run.generate(clips, policy=policies.get(agent, 0), context=CONTEXT, length=40)
            scores[agent] = np.mean(_laws_followed(made, WORLDS[options.family]["arena"]) == agent)
    yield "agents", scores


def _laws_followed(made: Sequences, arena: float) -> Array:
    """Leave out the roll-outs that meet a wall, for there every agent turns back."""
    assert made.others is not None
    own = np.asarray(made)[:, 9:] @ [1, 1j]
    other = (made.others[:, 0, 0, :2] @ [1, 1j]).reshape(len(made), -1)[:, 8:]
    step, place = np.exp(1j * np.angle(np.diff(own))), (own[:, :-1], other[:, 1:-1])
    fits = [
        np.max(
            [
                (step / course(agent, *place, np.diff(other)[:, :-1], side)).real.mean(1)
                for side in (1, -1)
            ],
            0,
        )
        for agent in AGENTS[:-1]
    ]
    followed = np.where(np.max(fits, 0) > 0.6, np.array(AGENTS)[np.argmax(fits, 0)], "ignore")
    return followed[np.maximum(abs(own.real), abs(own.imag)).max(1) < 0.9 * arena]


def rats(options: Namespace) -> Scores:
    """Four pairs give 20 bouts of each class, and the other four are scored, frame by frame."""
    folder, rate = options.data / "pose/rat_pairs", {"data.fps": 30}
    bouts, files = pl.read_csv(folder / "labels.csv"), sorted((folder / "tracks").iterdir())
    for half in range(2):
        for side, own in (("taught", files[half::2]), ("scored", files[1 - half :: 2])):
            (links := options.out / f"rats-{half}" / side).mkdir(parents=True, exist_ok=True)
            for file in own:
                (links / file.name).write_bytes(file.read_bytes())
        shown = bouts.filter(pl.col("sequence").is_in([file.name[:5] for file in files[half::2]]))
        shown = shown.sample(fraction=1, shuffle=True, seed=options.seed).group_by("name").head(20)
        data = {
            "data": links.with_name("taught"),
            "examples": shown.sort(pl.all()),
            "settings": rate,
        }
        run = trained(options, "rats", generator=False, partners=True, **data)
        given = run.read(links, settings=rate | {"data.labels": str(folder / "labels.csv")})
        said, labels = np.array(run.policy_names)[run.segment(given).policy], given.step_labels
        assert labels is not None
        known, classes = labels != "", bouts["name"].unique()
        score = f1_score(labels[known], said[known], labels=classes, average="macro")
        yield f"rats, half {half}", {"macro F1": score}


def robot(options: Namespace) -> Scores:
    """The RMSE of the right arm in radians. Ridge maps all that is known to all 16 steps."""
    file = options.data / "robot/joints.csv.gz"
    for inputs in (["action"], None)[: options.most]:
        run = trained(options, f"robot-{bool(inputs)}", data=file, inputs=inputs)
        clips, _ = cut_clips(run.read(), CONTEXT + 16, 1000)
        whole, real = run.read(file), np.asarray(clips)
        others = whole.select(np.flatnonzero(~np.isin(whole.ids, clips.ids))).arrays()
        windows = np.array([one[t : t + 24] for one in others for t in range(0, len(one) - 23, 2)])

        def known(steps: Array, commands: bool = bool(inputs)) -> Array:
            parts = steps[:, :CONTEXT], steps[:, CONTEXT:, 26:][:, : 16 * commands]
            scaled = (part.reshape(len(steps), -1) for part in parts)
            return np.hstack(list(scaled))

        ridge = Ridge(1e-3).fit(
            known(windows), windows[:, CONTEXT:, 7:14].reshape(len(windows), -1)
        )
        made = np.asarray(run.generate(clips, context=CONTEXT, length=16, temperature=0))
        forecasts = {
            "ours": made[..., 7:14],
            "ridge": ridge.predict(known(real)).reshape(-1, 16, 7),
        }
        scores = {
            name: np.sqrt(np.mean((one - real[:, CONTEXT:, 7:14]) ** 2))
            for name, one in forecasts.items()
        }
        yield f"robot, {'with' if inputs else 'without'} inputs", scores


def vizdoom(options: Namespace) -> Scores:
    """Two scripts, with K given or from 20 clips of each. Other episodes are scored, by clip."""
    played = {"data.label_by": "script", "data.length": 40, "data.root": str(options.out / "doom")}
    settings = played | {"data.episodes": 200}
    run = trained(options, "vizdoom", data="vizdoom", policies=2, settings=settings)
    shown = run.read("vizdoom", settings=settings)
    new = run.read("vizdoom", settings=played | {"data.episodes": 100, "data.seed": 1})
    names = np.array(shown.class_names)[shown.labels]
    examples = pl.DataFrame({"sequence": shown.ids, "name": names}).with_columns(start=0, end=39)
    out = options.out / "responses-vizdoom-taught"
    taught = run.refine(shown, examples=examples.head(40), steps=1, out=out, overwrite=True)

    def accuracy(own: Run) -> dict[str, float]:
        policy = own.encode(new).arrays_by_name()["policy"]
        return {"accuracy": matched(np.asarray(new.labels), policy)[1]}

    judged = run.evaluate(new).metrics if run.generator else {}
    scores = {name: judged[name] for name in ("pi_accuracy", "judge_accuracy") if name in judged}
    yield "vizdoom", accuracy(run) | scores
    yield "vizdoom, taught", accuracy(taught)


def main() -> None:
    sets = {"controllers": controllers, "agents": agent_scores, "rats": rats, "robot": robot}
    sets["vizdoom"] = vizdoom
    parser = arguments(__doc__, seeds=1)
    parser.add_argument("--sets", nargs="+", choices=sets, default=list(sets))
    parser.add_argument(
        "--family",
        choices=WORLDS,
        default="held-out",
        help="of agents; controllers have the first two",
    )
    parser.add_argument("--steps", type=int, help="of the generator; 0 trains none")
    parser.add_argument("--most", type=int, help="runs of each set")
    parser.add_argument(
        "--taught", action="store_true", help="give the synthetic labels as examples"
    )
    options = parser.parse_args()
    print_header("Data", "Seed", "Scores", "CPU")
    for name in options.sets:
        for seed in range(options.seeds):
            options.seed, began = seed, time.process_time()
            for row, scores in sets[name](options):
                said = "; ".join(f"{measure} {value:.3g}" for measure, value in scores.items())
                print_row(row, options.seed, said, f"{time.process_time() - began:.0f} s")
                began = time.process_time()


if __name__ == "__main__":
    main()
