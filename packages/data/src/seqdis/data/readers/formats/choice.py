"""Which reader serves a file that is not a delimited table, and which files of a folder count."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.core.data.column_names import listed
from seqdis.core.registry.listing import SIDECAR_SUFFIXES, suffix_of
from seqdis.data.readers.cells import Cells
from seqdis.data.readers.components import (
    LEROBOT,
    OPENPOSE,
    SOUND_SUFFIXES,
    TABLE_FAMILIES,
    TEXT_SUFFIXES,
    WORKBOOK_SUFFIXES,
)
from seqdis.data.readers.folders import files_to_read


class Format(NamedTuple):
    """Functions are named, so that their libraries are imported only for such a file.

    Attributes:
        called: What a refusal calls such a file.
        tables: (path, config) -> its tables by name.
        recordings: (files by name, config) -> the file to open for each recording by its id,
            and the names of those that hold none. Without it, every file is a recording.
    """

    called: str
    tables: str
    recordings: str | None = None


_EDF, _EDF_SUFFIXES = "an EDF or BDF file", (".edf", ".bdf")
_FORMATS = {
    **dict.fromkeys(
        (".h5", ".hdf5", ".nwb"),
        Format("an HDF5 file of a known layout and compression", "hdf5:hdf5_tables"),
    ),
    **dict.fromkeys(WORKBOOK_SUFFIXES, Format("a workbook", "excel:excel_tables")),
    **dict.fromkeys(_EDF_SUFFIXES, Format(_EDF, "edf:edf_tables", "edf:with_signals")),
    **dict.fromkeys(SOUND_SUFFIXES, Format("a sound file", "sound:sound_tables")),
    ".mat": Format("a .mat file", "matlab:matlab_tables"),
    ".slp": Format("an .slp file", "sleap:slp_tables"),
    ".hea": Format("a WFDB record", "wfdb:wfdb_tables", "wfdb:without_segments"),
    ".c3d": Format("a C3D file", "c3d:c3d_tables"),
    ".bvh": Format("a BVH file", "bvh:bvh_tables"),
    ".gpx": Format("a GPX file", "gpx:gpx_tables"),
    ".json": Format("a JSON file of poses", "json_poses:json_tables", "json_poses:clips_among"),
}


def format_of(path: Path, *, as_labels: bool = False) -> Format | None:
    """Return None for delimited text and Parquet. `as_labels` reads what describes recordings."""
    if as_labels and path.suffix.lower() in _EDF_SUFFIXES:
        return Format(_EDF, "edf:annotation_tables")
    is_wfdb = path.suffix.lower() == ".dat" and path.with_suffix(".hea").is_file()
    return _FORMATS.get(".hea" if is_wfdb else path.suffix.lower())


def format_tables(form: Format, path: Path, config: TableConfig) -> dict[str, Cells]:
    read = _function(form.tables)
    with refusing_damage(path, form.called):
        return read(path, config)


def files_of_one_family(folder: Path, config: TableConfig) -> tuple[dict[str, Path], list[str]]:
    """Return the files to open by their ids, and notices of the others.

    Trackers save the same poses in several formats, so only the commonest is read.
    """
    families = (TEXT_SUFFIXES,) if config.reader == "text-table" else TABLE_FAMILIES
    files, _ = files_to_read(folder, [one for family in families for one in family], config)
    if episodes := _robot_episodes(files):
        return episodes, ["Of a LeRobot dataset, the tables in 'data' are read."]
    counts = Counter(
        suffix_of(file)
        for file in files.values()
        if suffix_of(file) not in SIDECAR_SUFFIXES or file.match(OPENPOSE)
    )
    counts = counts or Counter(map(suffix_of, files.values()))
    family = max(families, key=lambda family: sum(counts[suffix] for suffix in family))
    files, notices = files_to_read(folder, family, config)
    if not (form := _FORMATS.get(family[0])) or not form.recordings:
        return files, notices
    recordings, others = _function(form.recordings)(files, config)
    if not recordings:
        raise InputError(f"{folder} holds {listed(others)}, but no recording.")
    notices += [f"Skipped because they hold no recording: {listed(others)}."] * bool(others)
    return recordings, notices


def _robot_episodes(files: dict[str, Path]) -> dict[str, Path]:
    """Beside them lie tables of tasks and statistics. The chunks that hold them are no labels."""
    roots = [name.removesuffix(LEROBOT) for name, file in files.items() if file.match(LEROBOT)]
    return {
        root + name.removeprefix(f"{root}data/").replace("/", "_"): file
        for root in roots
        for name, file in files.items()
        if name.startswith(f"{root}data/") and suffix_of(file) == ".parquet"
    }


def _function(name: str) -> Any:
    return resolve_name(f"{__package__}.{name}")


@contextmanager
def refusing_damage(path: Path, called: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file, and lets any built-in one through."""
    try:
        yield
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is cut off, or is not {called}: {cause}") from error
