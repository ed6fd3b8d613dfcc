"""Many runs of one preset, over seeds and a grid, with the best chosen without labels."""

from seqdis.core.sweep.launch import sweep
from seqdis.core.sweep.results import Sweep, SweepRun, Variant

__all__ = ["Sweep", "SweepRun", "Variant", "sweep"]
