"""The convolutional LSTM (Shi et al., 2015), without peepholes."""

import torch
from torch import Tensor, nn

from seqdis.core.blocks.grid_conv import GridConv

State = tuple[Tensor, Tensor]


class ConvLSTM(nn.Module):
    """An LSTM whose products are convolutions.

        i, f, g, o = W ∗ x_t + U ∗ h_{t-1}
        c_t = σ(f) ⊙ c_{t-1} + σ(i) ⊙ tanh(g)
        h_t = σ(o) ⊙ tanh(c_t)

    W is applied to all steps at once.

    Args:
        kernel_size: Of U, and of W unless `input_kernel_size` is given.
        wrap: Pad circularly.
    """

    def __init__(
        self,
        in_channels: int,
        hidden_channels: int,
        kernel_size: int = 3,
        *,
        input_kernel_size: int | None = None,
        wrap: bool = False,
    ) -> None:
        super().__init__()
        gates = 4 * hidden_channels
        self.from_input = GridConv(in_channels, gates, input_kernel_size or kernel_size, wrap=wrap)
        self.from_hidden = GridConv(hidden_channels, gates, kernel_size, wrap=wrap)
        self.from_hidden.register_parameter("bias", None)

    def forward(self, x: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """Map (B, T, in_channels, H, W) to (B, T, hidden_channels, H, W) and the last (h, c)."""
        outputs = []
        for gates in self.from_input(x).unbind(1):
            if state is not None:
                gates = gates + self.from_hidden(state[0])
            enter, forget, candidate, leave = gates.chunk(4, 1)
            cell = enter.sigmoid() * candidate.tanh()
            if state is not None:
                cell = torch.addcmul(cell, forget.sigmoid(), state[1])
            state = leave.sigmoid() * cell.tanh(), cell
            outputs.append(state[0].movedim(1, -1))
        if state is None:
            raise ValueError("x has no steps.")
        return torch.stack(outputs, 1).movedim(-1, 2), state
