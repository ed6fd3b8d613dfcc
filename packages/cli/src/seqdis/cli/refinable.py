"""Whether `refine` is worth offering for a run."""

from seqdis.core import InputError, Run
from seqdis.core.training.refine import refinable


def is_refinable(run: Run) -> bool:
    try:
        refinable(run)
    except InputError:
        return False
    return True
