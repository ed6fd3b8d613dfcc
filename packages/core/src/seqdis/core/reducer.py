"""For plugins: statistics of a batch that stay right when several ranks train together."""

from seqdis.core.compute.reducer import batch_mean, batch_sum, masked_mean

__all__ = ["batch_mean", "batch_sum", "masked_mean"]
