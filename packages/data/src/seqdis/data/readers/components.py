"""The built-in readers, and the files that they serve."""

from seqdis.core import Component
from seqdis.core.config.recordings import RecordingConfig, TableConfig, VideoConfig

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
SOUND_SUFFIXES = (".wav", ".flac", ".aif", ".aiff", ".ogg", ".mp3")
# Of a folder, the files of one family are read. Of equally common ones, the first.
TABLE_FAMILIES = (
    (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet"),
    (".lvm", ".trc", ".mot", ".sto"),
    (".h5", ".hdf5"),
    (".slp",),
    (".nwb",),
    (".edf", ".bdf"),
    (".hea",),
    (".mat",),
    WORKBOOK_SUFFIXES,
    (".c3d",),
    (".bvh",),
    (".gpx",),
    SOUND_SUFFIXES,
    (".json",),
)
OPENPOSE = "*[0-9]_keypoints.json"
LEROBOT = "meta/info.json"
# Each of these files says what its device recorded, so a channel that it lacks is no slip.
DEVICE_SUFFIXES = (".edf", ".bdf", ".hea", ".c3d", ".gpx", *SOUND_SUFFIXES)
TABLE_SUFFIXES = tuple(suffix for family in TABLE_FAMILIES for suffix in family)
TEXT_SUFFIXES = (".txt", ".txt.gz", ".dat")
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"),
    *(".mpg", ".mpeg", ".mts", ".wmv", ".gif"),
)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_HERE = "seqdis.data.readers"

COMPONENTS = (
    Component(
        kind="reader",
        name="table",
        target=f"{_HERE}.table:read_table",
        config=TableConfig,
        suffixes=TABLE_SUFFIXES,
        folders=True,
        markers=(OPENPOSE, LEROBOT),
        summary="Tables, poses, biosignals, motion capture, GPS tracks and sound",
    ),
    # In a folder, a .txt file is more likely a note than a recording.
    Component(
        kind="reader",
        name="text-table",
        target=f"{_HERE}.table:read_table",
        config=TableConfig,
        suffixes=TEXT_SUFFIXES,
        summary="One table in a .txt file",
    ),
    Component(
        kind="reader",
        name="video",
        target=f"{_HERE}.video.files:read_videos",
        config=VideoConfig,
        suffixes=VIDEO_SUFFIXES,
        folders=True,
        summary="Video files; sub-folders are labels",
    ),
    Component(
        kind="reader",
        name="frames",
        target=f"{_HERE}.video.frames:read_frames",
        config=VideoConfig,
        suffixes=PICTURE_SUFFIXES,
        folders=True,
        summary="TIFF stacks, and folders of pictures with one clip in each",
    ),
    Component(
        kind="reader",
        name="npz",
        target=f"{_HERE}.arrays:read_npz",
        config=RecordingConfig,
        suffixes=(".npz",),
        summary="Series or video as `x`, with optional `labels`",
    ),
    Component(
        kind="reader",
        name="npy",
        target=f"{_HERE}.arrays:read_npy",
        config=RecordingConfig,
        suffixes=(".npy",),
        folders=True,
        summary="Series or video as one array, or a folder with one sequence in each file",
    ),
    Component(
        kind="reader",
        name="uea",
        target=f"{_HERE}.uea:read_ts",
        config=RecordingConfig,
        suffixes=(".ts",),
        folders=True,
        summary="The .ts format of the UEA and UCR archives",
    ),
    Component(
        kind="example-reader",
        name="intervals",
        target=f"{_HERE}.examples:read_examples",
        summary="Named bouts to teach from: sequence, start, end and name, or BORIS's exports",
    ),
)
