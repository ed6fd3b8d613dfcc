"""Table 1 of the PDVAE paper: our default, both MoCoGANs, and the paper's method."""

from measured import cost_of, print_header, print_row
from pdvae_judge import TITLES, verdict
from pdvae_runs import DATASETS, rows_of_table

MODELS = ("pdvae", "mocogan", "mocogan-unlabelled", "pdvae-paper")
# FID and π-Acc on each of the datasets.
PUBLISHED = {
    "mocogan": ("24.6, 98.8", "61.9, 70.4", "14.3, 69.8"),
    "mocogan-unlabelled": ("24.2, 24.8", "70.5, 50.4", "11.8, 50.7"),
    "pdvae-paper": ("8.63, 99.6", "50.2, 72.7", "27.0, 73.8"),
}


def main() -> None:
    rows = rows_of_table(__doc__, MODELS)
    print_header("Data", "Model", *TITLES, "Fréchet (floor)", "CPU, memory", "Paper: FID, π-Acc")
    for trials, model in rows:
        if model.startswith("mocogan") and trials.options.equal_time:
            trial = trials.train_for(trials.default().result["cpu_seconds"], model)
        else:
            trial = trials.default() if model == "pdvae" else trials.paper(model)
        published = PUBLISHED[model][DATASETS.index(trials.dataset)] if model in PUBLISHED else ""
        scores = *verdict(trials, trial).cells(), trial.frechet(trials.options.extractors)
        print_row(trials.dataset, f"`{model}`", *scores, cost_of(trial.result), published)


if __name__ == "__main__":
    main()
