"""GPS tracks in GPX, through gpxpy."""

import datetime as dt
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from seqdis.core import InputError
from seqdis.core.config.recordings import TableConfig
from seqdis.data.extras import needing_extra
from seqdis.data.readers.cells import Cells, unique_names
from seqdis.data.readers.text.decoding import whole_text


def gpx_tables(path: Path, config: TableConfig) -> dict[str, Cells]:
    """Each track is a sequence. A file without tracks may have routes."""
    with needing_extra("gpx", "gpxpy", path):
        import gpxpy
    file = gpxpy.parse(whole_text(path, config.encoding))
    tracks: list[tuple[str | None, list[Any]]] = [
        (track.name, list(track.walk(only_points=True))) for track in file.tracks
    ]
    tracks = [one for one in tracks if one[1]]
    tracks = tracks or [(route.name, route.points) for route in file.routes if route.points]
    if not tracks:
        raise InputError(f"{path} holds no track or route.")
    names = unique_names((name or "").strip() or str(n) for n, (name, _) in enumerate(tracks, 1))
    rows = [
        {"sequence": name, **_measurements(point)}
        for name, (_, points) in zip(names, tracks, strict=True)
        for point in points
    ]
    frame = pl.DataFrame(rows, infer_schema_length=None)
    if "time" in frame:
        # A receiver may log twice within the second to which it writes the time.
        frame = frame.drop_nulls("time").unique(
            ["sequence", "time"], maintain_order=True, keep="first"
        )
    skipped = len(rows) - frame.height
    notice = f"Skipped because they have no time or repeat one: {skipped:,} points."
    frame = frame if len(tracks) > 1 else frame.drop("sequence")
    return {"tracks": Cells.typed(frame, str(path)).noting(*[notice] * bool(skipped))}


def _measurements(point: Any) -> dict[str, Any]:
    time = point.time
    if time and time.tzinfo:
        time = time.astimezone(dt.UTC).replace(tzinfo=None)
    row = {"time": time, "latitude": point.latitude, "longitude": point.longitude}
    row |= {"elevation": point.elevation, "speed": getattr(point, "speed", None)}
    # Watches add heart rate, cadence and power as extensions, each under its own tag.
    for extension in point.extensions:
        for element in extension.iter():
            with suppress(TypeError, ValueError):
                row[element.tag.rpartition("}")[2]] = float(element.text)
    return {name: value for name, value in row.items() if value is not None}
