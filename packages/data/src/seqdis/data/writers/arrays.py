"""Results as NumPy archives."""

from pathlib import Path

import numpy as np

from seqdis.core import InputError
from seqdis.core.data.tabular import Tabular


def write_npz(result: object, path: Path) -> None:
    if not isinstance(result, Tabular):
        raise InputError("this result is a picture. Use .gif, .mp4 or .png.")
    np.savez_compressed(path, allow_pickle=False, **result.arrays_by_name())
