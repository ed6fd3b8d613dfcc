"""PhysioNet's WFDB records, through wfdb: a .hea header, and the signal files that it names."""

import re
import warnings
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.data.extras import needing_extra
from seqdis.data.readers.cells import Cells, check_size
from seqdis.data.readers.formats.signals import Signal, signal_cells


def wfdb_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    with needing_extra("wfdb", "wfdb", path):
        import wfdb
    name = str(path.absolute().with_suffix(""))
    header = wfdb.rdheader(name)
    check_size(path, rows=header.sig_len or 0, columns=header.n_sig)
    if not header.n_sig:
        raise InputError(f"{path} holds no signals.")
    try:
        # Only these names are in every release from 4 to 7.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            record = wfdb.rdrecord(name, smooth_frames=False)
    except FileNotFoundError as error:
        raise InputError(f"{path} needs the file {error.filename}, which is absent.") from error
    signals = [
        Signal(label or "", record.fs * per_frame, partial(np.asarray, values))
        for label, per_frame, values in zip(
            record.sig_name, record.samps_per_frame, record.e_p_signal, strict=True
        )
    ]
    return {"signals": signal_cells(signals, record.sig_len / record.fs, config, str(path))}


def without_segments(files: dict[str, Path], _: TableConfig) -> tuple[dict[str, Path], list[str]]:
    """Each segment of a multi-segment record has a header too, but is read with its record."""
    segments = set()
    for file in files.values():
        # A header that cannot be opened is refused when it is read.
        with suppress(OSError):
            firsts = re.findall(r"^[ \t]*([^#\s]\S*)", file.read_text("latin-1"), re.MULTILINE)
            if firsts and "/" in firsts[0]:
                segments |= {file.parent / f"{segment}.hea" for segment in firsts[1:]}
    return {name: file for name, file in files.items() if file not in segments}, []
