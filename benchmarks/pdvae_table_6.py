"""Table 6 of the PDVAE paper: what a policy costs or gains against TD-VAE, at equal steps."""

from measured import cost_of, print_header, print_row
from pdvae_runs import DATASETS, rows_of_table

MODELS = ("pdvae", "tdvae", "pdvae-paper", "tdvae-paper")
# FID and FVD on each of the datasets.
PUBLISHED = {
    "pdvae-paper": ("8.63, 64", "50.2, 449", "27.0, 637"),
    "tdvae-paper": ("7.99, 53", "57.8, 364", "26.5, 621"),
}


def main() -> None:
    rows = rows_of_table(__doc__, MODELS)
    print_header("Data", "Model", "Fréchet (floor)", "PSNR", "CPU, memory", "Paper: FID, FVD")
    for trials, model in rows:
        trial = trials.paper(model) if model in PUBLISHED else trials.default(model)
        published = PUBLISHED[model][DATASETS.index(trials.dataset)] if model in PUBLISHED else ""
        decibels = trial.result["metrics"]["forecast_psnr"]
        scores = trial.frechet(trials.options.extractors), f"{decibels:.1f}"
        print_row(trials.dataset, f"`{model}`", *scores, cost_of(trial.result), published)


if __name__ == "__main__":
    main()
