"""The earliest classifier of policies: a Gaussian mixture over window features."""
