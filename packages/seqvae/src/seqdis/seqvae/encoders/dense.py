"""The encoder of a series, which sees each step as a grid of one cell."""

from torch import Tensor, nn

from seqdis.core import DataDescription, InputError


class DenseEncoder(nn.Module):
    """(N, C) -> (N, channels, 1, 1): a linear map of each step."""

    def __init__(self, description: DataDescription, channels: int) -> None:
        super().__init__()
        if description.kind != "series":
            raise InputError("The encoder dense takes series, but the data is video.")
        self.embed = nn.Linear(description.shape[0], channels)

    def forward(self, steps: Tensor) -> Tensor:
        return self.embed(steps)[..., None, None]


def dense_decoder(description: DataDescription, inputs: int, hidden: int) -> nn.Module:
    """Make the default decoder of a series, from `inputs` numbers in any grid to (N, C)."""
    return nn.Sequential(
        nn.Flatten(), nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, description.shape[0])
    )
