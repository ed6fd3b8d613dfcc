"""The belief network: what the frames so far say about the present."""

from torch import Tensor, nn

from seqdis.core.blocks import ConvLSTM, GridConv


class Memory(nn.Module):
    """b_t = e_t + project(ConvLSTM(e_≤t)), both (B, T, features, h, w).

    The projection starts at zero, so a belief starts as its frame and remembers only what pays.
    """

    def __init__(self, features: int, hidden: int, kernel_size: int, *, wrap: bool) -> None:
        super().__init__()
        self.lstm = ConvLSTM(features, hidden, kernel_size, input_kernel_size=1, wrap=wrap)
        self.project = GridConv(hidden, features, 1)
        for parameter in self.project.parameters():
            nn.init.zeros_(parameter)

    def forward(self, encoded: Tensor) -> Tensor:
        return encoded + self.project(self.lstm(encoded)[0])
