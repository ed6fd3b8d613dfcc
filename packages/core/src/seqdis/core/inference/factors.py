"""Continuous factors: the protocols of a model that has them, encoding, and latent traversals."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from attrs import frozen

from seqdis.core.compute.deferred import no_grad, torch
from seqdis.core.data.batch import Batch
from seqdis.core.data.description import DataDescription
from seqdis.core.data.part import Part
from seqdis.core.data.sequences import Array, Sequences, count_within, even_sample
from seqdis.core.data.sheet import Sheet
from seqdis.core.data.windows import whole_batches
from seqdis.core.errors import InputError

if TYPE_CHECKING:
    from seqdis.core.blocks import Gaussian

_MIN_SIGNAL = 0.05
# With fewer sequences than this, the prior says more about a latent's range than they do.
ENOUGH_SEQUENCES = 8
_MAX_POINTS = 64


@runtime_checkable
class EncodesFactors(Protocol):
    """Sums a sequence up in Z numbers."""

    def encode_factors(self, batch: Batch) -> Gaussian:
        """Return the posterior of each sequence, (B, Z)."""
        ...

    def decode_factors(self, factors: torch.Tensor, length: int) -> torch.Tensor:
        """Map (B, Z) to the expected sequences, (B, length, ...)."""
        ...


@runtime_checkable
class HasRungs(Protocol):
    """Its factors come in groups of these sizes, such as the rungs of a ladder."""

    @property
    def rungs(self) -> tuple[int, ...]: ...


@runtime_checkable
class HasScales(Protocol):
    """Its factors have these standard deviations (Z,) over the training sequences, and not 1."""

    @property
    def latent_scales(self) -> torch.Tensor: ...


@runtime_checkable
class HasLengths(Protocol):
    """Its factors may say how long a sequence is."""

    def lengths_of(self, factors: torch.Tensor) -> torch.Tensor | None:
        """Map (B, Z) to steps, (B,), or to None if they do not."""
        ...


@runtime_checkable
class HasWindow(Protocol):
    """Its factors describe this many steps, so a longer sequence is encoded window by window."""

    window: int | None


@frozen(kw_only=True, eq=False)
class Factors:
    """The posterior over Z factors of each of N sequences, in input order.

    Attributes:
        times: The time at which each row starts, if recordings were cut into several.
    """

    ids: Array
    mean: Array
    log_std: Array
    times: Array | None = None

    @property
    def active(self) -> Array:
        """(Z,) true for the latents that tell these sequences apart."""
        return active_latents(self.mean, self.log_std)

    def arrays_by_name(self) -> dict[str, Array]:
        return {"mean": self.mean, "log_std": self.log_std}

    def columns(self) -> dict[str, Array]:
        return {
            "sequence": self.ids,
            **({} if self.times is None else {"time": self.times}),
            **{f"z_{i}": column for i, column in enumerate(self.mean.T)},
        }


@frozen(kw_only=True, eq=False)
class Traversal:
    """One sequence, decoded with each of A latents set in turn to P values.

    Attributes:
        origin: The id of that sequence.
        latents: (A,) the latents that were varied.
        values: (A, P) what each was set to.
        sequences: The A·P results, latent after latent, each as long as that sequence.
        timed: The same at the lengths that their factors give them, if length is a factor.
        policy: Under which they were generated, if the latents are those of a style.
        names: What such latents are called.
    """

    origin: str
    latents: Array
    values: Array
    sequences: Sequences
    timed: Sequences | None = None
    policy: int | None = None
    names: tuple[str, ...] = ()

    @property
    def shown(self) -> Sequences:
        return self.sequences if self.timed is None else self.timed

    def arrays_by_name(self) -> dict[str, Array]:
        return {"x": np.asarray(self.sequences), **self._settings()}

    def columns(self) -> dict[str, Array]:
        steps = self.sequences.lengths
        settings = {name: part.repeat(steps) for name, part in self._settings().items()}
        return self.sequences.columns() | settings

    def sheet(self) -> Sheet:
        points, names = self.values.shape[1], self.names or ("",) * len(self.latents)
        under = f" under policy {self.policy}" * (self.policy is not None)
        return Sheet(
            cells=self.shown,
            columns=points,
            title=f"Sequence {self.origin}{under}, with one latent varied at a time",
            row_titles=tuple(map(str.strip, map("z_{} {}".format, self.latents, names))),
            column_titles=tuple(f"{share:.0%}" for share in np.linspace(0, 1, points)),
        )

    def _settings(self) -> dict[str, Array]:
        varied = {"latent": self.latents.repeat(self.values.shape[1]), "value": self.values.ravel()}
        return varied | ({} if self.timed is None else {"length": self.timed.lengths})


def active_latents(mean: Array, log_std: Array) -> Array:
    """Return (Z,) true where the means of (N, Z) posteriors make 5% of their total variance."""
    signal = mean.var(0) if len(mean) >= ENOUGH_SEQUENCES else np.mean(mean**2, 0)
    return signal > _MIN_SIGNAL * (signal + np.exp(2 * log_std).mean(0))


def coded_part(model: EncodesFactors, sequences: Sequences) -> Part:
    """Name the stretches that get one code each, without copying them.

    Windows follow one another, but the last reaches back so as to be whole.
    """
    window = (model.window if isinstance(model, HasWindow) else None) or sequences.lengths.max()
    counts = -(-sequences.lengths // window)
    owners = np.arange(len(sequences)).repeat(counts)
    lengths = np.minimum(sequences.lengths[owners], window)
    firsts = np.minimum(count_within(counts) * window, sequences.lengths[owners] - lengths)
    return Part(sequences=sequences, starts=sequences.starts[owners] + firsts, lengths=lengths)


def pieces_of(model: EncodesFactors, sequences: Sequences, most_bytes: int = 2**28) -> Sequences:
    """Return the stretches that get one code each, as sequences of their own.

    If they take more than `most_bytes`, it returns an even sample of them.
    """
    part = coded_part(model, sequences)
    if part.nbytes > most_bytes:
        count = max(1, len(part) * most_bytes // part.nbytes)
        part = part.only(even_sample(len(part), count))
    elif len(part) == len(sequences):
        return sequences
    return sequences.timed().clips(part.starts, part.lengths)


@no_grad
def encode(
    model: EncodesFactors, sequences: Sequences, description: DataDescription, device: torch.device
) -> Factors:
    """Return the factors of each sequence."""
    part = coded_part(model, sequences)
    order, posteriors = [], []
    for indices, batch in whole_batches(part, description, device):
        order.append(indices)
        posteriors.append(torch.stack(model.encode_factors(batch)))
    mean, log_std = torch.cat(posteriors, 1).numpy(force=True)[:, np.concatenate(order).argsort()]
    ids, times = sequences.ids[part.owners], None
    if len(np.unique(ids)) < len(ids):
        times = sequences.step_times[part.starts]
    return Factors(ids=ids, mean=mean, log_std=log_std, times=times)


@no_grad
def traverse(
    model: EncodesFactors,
    sequences: Sequences,
    description: DataDescription,
    device: torch.device,
    *,
    sequence: str | int | None,
    points: int,
) -> Traversal:
    """Move each active latent across its range in the data. If none is active, move all."""
    check_points(points)
    pieces, factors = coded_part(model, sequences), encode(model, sequences, description, device)
    row = _starting_row(factors, sequence)
    measured = len(pieces) >= ENOUGH_SEQUENCES and factors.active.any()
    # A latent can be near 0 in a few sequences and still be in use, but then it is precise.
    in_use = factors.active if measured else factors.active | (factors.log_std.mean(0) < -0.1)
    latents = np.flatnonzero(in_use | ~in_use.any())
    scales = model.latent_scales.numpy() if isinstance(model, HasScales) else np.ones(len(in_use))
    low, high = np.outer([-1.5, 1.5], scales[latents])
    if measured:
        low, high = np.quantile(factors.mean[:, latents], [0.01, 0.99], axis=0)
    values = np.linspace(low, high, points, axis=1, dtype=np.float32)
    codes, ids = varied_codes(factors.mean[row], latents, values)
    varying = torch.from_numpy(codes).to(device)

    def decoded(lengths: list[int]) -> Sequences:
        parts: list[Array] = []
        for (_, length), alike in groupby(range(len(ids)), lambda i: (i // points, lengths[i])):
            steps = model.decode_factors(varying[list(alike)], length)
            parts += [description.restore(one, sequences.values) for one in steps]
        return Sequences(
            values=np.concatenate(parts),
            lengths=np.array(lengths),
            ids=ids,
            channels=sequences.channels,
        )

    predicted = model.lengths_of(varying) if isinstance(model, HasLengths) else None
    return Traversal(
        origin=str(factors.ids[row]),
        latents=latents,
        values=values,
        sequences=decoded([int(pieces.lengths[row])] * len(varying)),
        timed=None if predicted is None else decoded(predicted.tolist()),
    )


def varied_codes(start: Array, latents: Array, values: Array) -> tuple[Array, Array]:
    """Return the code (Z,) with each of L latents set to its values (L, P) in turn, and the ids."""
    codes = np.tile(start, (*values.shape, 1))
    codes[np.arange(len(latents)), :, latents] = values
    ids = [f"z_{latent}#{point}" for latent in latents for point in range(values.shape[1])]
    return codes.reshape(values.size, -1), np.array(ids)


def _starting_row(factors: Factors, sequence: str | int | None) -> int:
    if sequence is None:
        return int(np.square(factors.mean - factors.mean.mean(0)).sum(1).argmin())
    return int(rows_of(factors.ids, sequence).argmax())


def check_points(points: int) -> None:
    if not 2 <= points <= _MAX_POINTS:
        raise InputError(f"A traversal takes 2 to {_MAX_POINTS} points, not {points}.")


def rows_of(ids: Array, sequence: str | int) -> Array:
    """Return where `ids` is that of the sequence, or refuse if nowhere."""
    ids = ids.astype(str)
    if str(sequence) not in ids:
        examples = ", ".join(list(dict.fromkeys(ids))[:5])
        raise InputError(f"The data has no sequence '{sequence}'. Its first ids are {examples}.")
    return np.asarray(ids == str(sequence))
