"""A roll-out in the user's units, with exogenous inputs and a closed loop for poses."""

import numpy as np
import torch
from attrs import evolve
from torch import Tensor

from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.sequences import Array, Sequences, end_to_end
from seqdis.core.inference import simulator


class RollOut:
    """Continues equally long contexts, which `batch` holds in model units.

    Attributes:
        last: The latest step of each. For poses, the latest at which the body was seen.
    """

    def __init__(
        self,
        model: simulator.RollsOut,
        contexts: Sequences,
        batch: Batch,
        description: DataDescription,
        *,
        temperature: float,
        style: Array | None,
    ) -> None:
        self._description, self._device = description, batch.values.device
        self._advance = simulator.start(model, batch, temperature, self._tensor(style))
        self._closed_loop = simulator.takes_inputs(model) and batch.surroundings is not None
        seen = True if contexts.anchors is None else np.isfinite(contexts.anchors[:, 0])
        rows = np.maximum.reduceat(contexts.positions * seen, contexts.starts) + contexts.starts
        self.last = contexts.take(rows, np.ones(len(rows), int), np.arange(len(rows)))

    def __call__(self, steps: int, policy: Array | None, future: Sequences | None) -> Sequences:
        """Return the next steps, as the model's channels.

        Args:
            policy: (N, steps).
            future: As many steps, of which only the inputs or the other animals are read.
        """
        given, body = list(self._description.inputs), self._description.body
        count, inputs = len(self.last), None
        if future is not None and given:
            stored = torch.from_numpy(self._description.store(future.values))
            inputs = stored[:, given].unflatten(0, (count, steps))
        # A body's surroundings depend on where its last step took it.
        stride = 1 if self._closed_loop else steps
        pieces = []
        for first in range(0, steps, stride):
            if body and self._closed_loop:
                inputs = torch.from_numpy(body.surroundings(self.last, slice(None)))[:, None]
            chosen = None if policy is None else policy[:, first : first + stride]
            generated = self._advance(stride, self._tensor(chosen), self._tensor(inputs))
            values = self._description.restore(generated.flatten(0, 1), like=self.last.values)
            new = Sequences(values=values, lengths=np.full(count, stride), ids=self.last.ids)
            if future is not None:
                rows = (future.starts[:, None] + np.arange(first, first + stride)).ravel()
                values[:, given] = future.values[rows][:, given]
                new = evolve(new, others=None if future.others is None else future.others[rows])
            pieces.append(body.walked(new, self.last) if body else new)
            self.last = pieces[-1].take(
                new.starts + stride - 1, np.ones(count, int), np.arange(count)
            )
        rows = np.arange(count * steps).reshape(-1, count, stride).swapaxes(0, 1).ravel()
        return end_to_end(*pieces).take(rows, np.full(count, steps), np.arange(count))

    def _tensor(self, values: Array | Tensor | None) -> Tensor | None:
        return None if values is None else torch.as_tensor(values, device=self._device)
