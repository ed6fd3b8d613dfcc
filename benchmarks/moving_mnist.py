"""PDVAE on Moving MNIST: test digits, 4 frames given, 16 generated under each of the 4 policies."""

from measured import arguments, cost_of, measured_training, print_header, print_row

RATES = {"pi_accuracy": "π-Acc", "judge_accuracy": "Judge", "policy_accuracy": "Real clips"}
DECIBELS = {
    "counterfactual_psnr": "PSNR, T = 0",
    "counterfactual_psnr_sampled": "T = 1",
    "counterfactual_psnr_switched": "Switched",
}


def main() -> None:
    parser = arguments(__doc__, seeds=5)
    parser.add_argument("--preset", default="pdvae")
    options = parser.parse_args()
    data = ["--data", "moving-mnist"]
    if (root := options.data / "mnist_idx").is_dir():
        data += ["--set", f"data.root={root}"]
    print_header("Preset", "Seed", *RATES.values(), *DECIBELS.values(), "CPU, memory")
    for seed in range(options.seeds):
        folder = options.out / f"mnist-{options.preset}-{seed}"
        result = measured_training(folder, options.preset, *data, "--seed", seed)
        rates = (f"{result['metrics'][name]:.1%}" for name in RATES)
        decibels = (f"{result['metrics'][name]:.1f}" for name in DECIBELS)
        print_row(f"`{options.preset}`", seed, *rates, *decibels, cost_of(result))


if __name__ == "__main__":
    main()
