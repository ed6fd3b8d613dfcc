"""Table 6 of the PDVAE paper: what a policy costs or gains against TD-VAE, at equal steps."""

from itertools import product

from measured import cost_of, print_header, print_row
from pdvae_runs import DATASETS, arguments, trials_on

MODELS = ("pdvae", "tdvae", "pdvae-paper", "tdvae-paper")
# FID and FVD on each of the datasets.
PUBLISHED = {
    "pdvae-paper": ("8.63, 64", "50.2, 449", "27.0, 637"),
    "tdvae-paper": ("7.99, 53", "57.8, 364", "26.5, 621"),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--datasets", nargs="+", choices=DATASETS, default=DATASETS)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options = parser.parse_args()
    print_header("Data", "Model", "Fréchet (floor)", "PSNR", "CPU, memory", "Paper: FID, FVD")
    for dataset, seed, model in product(options.datasets, range(options.seeds), options.models):
        trials = trials_on(options, dataset, seed)
        trial = trials.paper(model) if model in PUBLISHED else trials.default(model)
        published = PUBLISHED[model][DATASETS.index(dataset)] if model in PUBLISHED else ""
        scores = (
            trial.frechet(options.extractors),
            f"{trial.result['metrics']['forecast_psnr']:.1f}",
        )
        print_row(dataset, f"`{model}`", *scores, cost_of(trial.result), published)


if __name__ == "__main__":
    main()
