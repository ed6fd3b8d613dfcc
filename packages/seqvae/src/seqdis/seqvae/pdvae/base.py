"""The base class of the policy-conditioned generators of series and of video."""

import torch
from torch import Tensor, nn

from seqdis.core import Batch, Model, Simulator
from seqdis.seqvae.policies.finder_model import FinderModel

CODE_SIZE = 16


class ConditionalGenerator(Simulator, Model):
    """A generator with a learned code for each policy. Its finder labels the steps."""

    takes_style = True

    def __init__(self, finder: FinderModel) -> None:
        super().__init__()
        self.finder = finder
        self.codebook = nn.Parameter(torch.randn(finder.most_policies, CODE_SIZE))

    @property
    def policies(self) -> int:
        return self.finder.policies

    def without_generator(self) -> Model:
        return self.finder

    def policy_costs(self, batch: Batch) -> Tensor:
        return self.finder.policy_costs(batch)

    def policy_posterior(self, batch: Batch) -> Tensor:
        return self.finder.policy_posterior(batch)

    def policy_path(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.finder.policy_path(batch)

    def _policy_and_style(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Return each step's policy (B, T), as given if it is an example, and style (B, T, Z)."""
        found, device = self.finder.label(batch, styles=True), batch.times.device
        policy, style = torch.from_numpy(found.policy), torch.from_numpy(found.style[:, :, 0])
        policy, given = policy.to(device), batch.marks
        return policy if given is None else given.where(given >= 0, policy), style.to(device)
