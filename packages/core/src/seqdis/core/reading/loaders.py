"""The items behind a torch `DataLoader`, without its batches."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from torch.utils.data import DataLoader, IterableDataset, default_collate


def loader_items(loader: DataLoader[Any]) -> Iterator[Any]:
    """Yield each item that the loader can draw once, in the order of its dataset.

    So shuffling changes no result, and a `collate_fn` that pads has nothing to pad.
    """
    if loader.batch_sampler is None:
        yield from loader
        return
    items: Any = loader.dataset
    if not isinstance(items, IterableDataset):
        drawn = loader.sampler if loader.batch_size else chain.from_iterable(loader.batch_sampler)
        items = (loader.dataset[index] for index in sorted(set(drawn)))
    for item in items:
        yield item if loader.collate_fn is default_collate else _only(loader.collate_fn([item]))


def _only(batch: Any) -> Any:
    """Take the item out of a batch of one."""
    if isinstance(batch, Mapping):
        return {key: batch[key][0] for key in batch.keys() & {"x", "label"}} or batch
    if isinstance(batch, list | tuple) and len(batch) > 1:
        return tuple(part[0] for part in batch[:2])
    return batch[0]
