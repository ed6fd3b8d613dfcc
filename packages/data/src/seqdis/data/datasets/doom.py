"""Episodes of ViZDoom's take_cover (Kempka et al., 2016), recorded once and mapped into memory."""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from filelock import FileLock
from rich.console import Console
from rich.progress import track

from seqdis.core import Dataset, InputError, Sequences, Split
from seqdis.core.storage.files import cache_home
from seqdis.data.datasets import doom_recorder as recorder
from seqdis.data.datasets.components import VizdoomConfig

_CLASSES = {"hit": ("avoiding", "facing fire"), "action": (), "script": recorder.SCRIPTS}
_FRAME = (recorder.SIDE, recorder.SIDE, 3)
_RATE = 35 / 3
_MAX_TESTED, _MAX_WATCHED = 500, 200


def vizdoom(config: VizdoomConfig) -> Dataset:
    root = cache_home("vizdoom") if config.root is None else Path(config.root).expanduser()
    by_action = config.label_by == "action"
    variant = f"-held-{config.hold}" * (config.hold > 1) + f"-{config.label_by}s" * (
        config.label_by != "hit"
    )
    stem = root / f"take-cover-{config.length}-frames{variant}-seed-{config.seed}"
    frames, labels = stem.with_suffix(".frames"), stem.with_suffix(".labels")
    count, length = config.episodes, config.length
    if _recorded(frames, labels, config) < count:
        try:
            root.mkdir(parents=True, exist_ok=True)
            with FileLock(stem.with_suffix(".lock")):
                _record(frames, labels, config)
        except OSError as error:
            raise InputError(f"The episodes cannot be kept in {root}: {error}.") from error
    tested, watched = min(count // 5, _MAX_TESTED), min(count // 10, _MAX_WATCHED)
    codes = np.fromfile(labels, np.uint8, count * _label_bytes(config)).astype(int)
    return Dataset(
        sequences=Sequences(
            values=np.memmap(frames, np.uint8, "r", shape=(count * length, *_FRAME)),
            lengths=np.full(count, length),
            ids=np.arange(count),
            labels=None if by_action else codes,
            step_labels=np.array(recorder.ACTIONS)[codes] if by_action else None,
            class_names=_CLASSES[config.label_by],
            rate=_RATE,
        ),
        split=Split.in_order(count - watched - tested, watched, tested),
    )


def _clip_bytes(length: int) -> int:
    return length * int(np.prod(_FRAME))


def _label_bytes(config: VizdoomConfig) -> int:
    return config.length if config.label_by == "action" else 1


def _recorded(frames: Path, labels: Path, config: VizdoomConfig) -> int:
    """Count the episodes that both files hold whole."""
    if not (frames.exists() and labels.exists()):
        return 0
    clips = frames.stat().st_size // _clip_bytes(config.length)
    return min(clips, labels.stat().st_size // _label_bytes(config))


def _record(frames: Path, labels: Path, config: VizdoomConfig) -> None:
    done, size = _recorded(frames, labels, config), _clip_bytes(config.length)
    if done >= config.episodes:
        return
    if find_spec("vizdoom") is None:
        raise InputError("Recording needs the vizdoom package. Install it: pip install vizdoom")
    label_size = _label_bytes(config)
    arguments = map(
        str, (config.label_by, config.seed, config.length, config.hold, done, config.episodes)
    )
    with (
        frames.open("ab") as frame_file,
        labels.open("ab") as label_file,
        tempfile.TemporaryFile() as said,
        # In a session of its own, Ctrl-C does not reach it before it has closed the game.
        subprocess.Popen(
            [sys.executable, "-P", recorder.__file__, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=said,
            start_new_session=True,
        ) as player,
    ):
        assert player.stdout
        frame_file.truncate(done * size)
        label_file.truncate(done * label_size)
        episodes, console = range(done, config.episodes), Console(stderr=True)
        for _ in track(episodes, "Recording", config.episodes, done, console=console):
            clip = player.stdout.read(size + label_size)
            if len(clip) < size + label_size:
                player.wait()
                said.seek(0)
                last = said.read().decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(f"The game stopped: {last} The finished episodes are kept.")
            frame_file.write(clip[:size])
            label_file.write(clip[size:])
            label_file.flush()
