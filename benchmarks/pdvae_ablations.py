"""On Moving MNIST: no Siamese term, and the quantised routes against discovery.

The generator is TD-VAE throughout. `equal time` gives the HQA layers a third of the time
that the default took; `trained stack` takes those of the paper's method for free.
"""

from measured import cost_of, print_header, print_row
from pdvae_runs import Trial, Trials, arguments

RATES = {"pi_accuracy": "π-Acc", "policy_accuracy": "Real clips"}
_TDVAE: dict[str, object] = {"model.transition": "gaussian", "train.steps": 2000}
VARIANTS = ("default", "no-siamese", "hqa-equal-time", "hqa-trained-stack", "ladder")


def variant(trials: Trials, name: str) -> Trial:
    default = trials.train("pdvae", _TDVAE, name="gaussian")
    match name:
        case "no-siamese":
            return trials.train("pdvae", _TDVAE | {"model.siamese_weight": 0}, name=name)
        case "hqa-equal-time":
            stack = trials.stack()
            share = default.result["cpu_seconds"] / 3 / stack.result["cpu_seconds"]
            steps = {"model.layer_steps": round(share * stack.run().config.train.steps)}
            return trials.train("pdvae-hqa", steps, name=name)
        case "hqa-trained-stack":
            return trials.train("pdvae-hqa", {"model.stack": trials.stack().folder}, name=name)
        case "ladder":
            return trials.train("pdvae-hqa", {"model.sequence_encoder": "ladder"}, name=name)
    return default


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=VARIANTS)
    options = parser.parse_args()
    print_header("Variant", "Seed", *RATES.values(), "PSNR", "Switched", "CPU, memory")
    for name in options.variants:
        for seed in range(options.seeds):
            result = variant(Trials(options, "moving-mnist", seed), name).result
            metrics = result["metrics"]
            rates = (f"{100 * metrics[key]:.1f}" for key in RATES)
            decibels = (f"{metrics[f'counterfactual_psnr{end}']:.1f}" for end in ("", "_switched"))
            print_row(name, seed, *rates, *decibels, cost_of(result))


if __name__ == "__main__":
    main()
