"""What a trained model can be asked: policies, factors and continuations."""
