"""The retired `favae` recipe, whose latents were disentangled further after training."""
