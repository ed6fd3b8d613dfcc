"""How far a training has come."""

from collections.abc import Mapping
from typing import Any

from attrs import frozen


@frozen(kw_only=True)
class Progress:
    """What a `progress` callback is told after every step.

    Attributes:
        step: Steps done, of the `steps` that the stage has.
        loss: The latest loss that was read from the device, if any was.
        record: The line that this step added to `metrics.jsonl`, if it added one.
    """

    stage: str
    step: int
    steps: int
    loss: float | None
    record: Mapping[str, Any] | None = None
