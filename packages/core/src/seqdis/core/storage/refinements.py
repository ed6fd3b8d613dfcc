"""The records of refinements and examples in a run's manifest."""

from attrs import frozen


@frozen(kw_only=True)
class RefineRequest:
    """What was asked, beside examples. Policies have the numbers of the run that was refined.

    Attributes:
        proposals: How many bouts to propose, if there are examples.
    """

    policies: int | None = None
    level: int | None = None
    merge: tuple[tuple[int, ...], ...] = ()
    split: tuple[int, ...] = ()
    proposals: int = 30


@frozen(kw_only=True)
class Example:
    """A named bout.

    Attributes:
        start: With `end`, the user's times of its first and last step, as text.
        first: With `stop`, its steps within the sequence.
        policy: The policy that it now stands for. None until it is taught.
    """

    sequence: str
    start: str
    end: str
    name: str
    first: int
    stop: int
    policy: int | None = None


@frozen(kw_only=True)
class Refinement:
    """One call of `refine`.

    Attributes:
        run: The folder that was refined. None if `train` was given the examples.
        weights_digest: Hash of that folder's weights.
        data: The source of the recordings that were used.
        wish: The request. Stored runs have this name for it.
        before: With `after`, the number of policies.
        kept: The new number of each earlier policy, or None if its steps were drawn anew.
        examples: How many bouts of each name it was taught from, the earlier ones included.
        expected_f1: By name, its F1 on those bouts, each held out in turn.
        generator_steps: For how long the generator was retrained.
    """

    run: str | None = None
    weights_digest: str | None = None
    data: str
    seed: int
    wish: RefineRequest
    before: int
    after: int
    kept: tuple[int | None, ...]
    examples: dict[str, int]
    expected_f1: dict[str, float]
    generator_steps: int = 0
    warnings: tuple[str, ...] = ()
