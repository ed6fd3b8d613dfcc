"""FAVAE on Sprites with its own frame encoder, and with a trained and frozen HQA stack."""

from measured import arguments, cost_of, measured_training, print_header, print_row

SCORES = {"mig": "MIG", "explained_variance": "Variance explained"}


def main() -> None:
    parser = arguments(__doc__, seeds=2)
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    data = "--data", "sprites", "--set", f"data.root={options.data / 'sprites'}"
    stack = options.out / "sprites-hqa"
    layers = "--set", "model.frames=1", "--set", "model.layers=3", "--set", "train.batch_size=8"
    cost = cost_of(measured_training(stack, "hqa", *data, *layers, "--steps", 300))
    print_header("Frame encoder", *SCORES.values(), "CPU, memory")
    for name, encoder in {"patch": "patch", "hqa": f"hqa:{stack}"}.items():
        flags = (
            "favae",
            *data,
            "--set",
            f"model.encoder={encoder}",
            # The axes read pixels, which would hide what the encoder does.
            "--set",
            "model.condense=false",
            "--set",
            f"train.steps={options.steps}",
        )
        results = [
            measured_training(options.out / f"sprites-on-{name}-{seed}", *flags, "--seed", seed)
            for seed in range(options.seeds)
        ]
        scores = (", ".join(f"{each['metrics'][key]:.2f}" for each in results) for key in SCORES)
        print_row(f"`{name}`", *scores, cost_of(*results) + f"; the stack {cost}" * (name == "hqa"))


if __name__ == "__main__":
    main()
