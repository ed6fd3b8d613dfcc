"""Training is killed, or meets a full disk, at seeded random moments, until it has finished."""

import errno
import multiprocessing
import os
import random
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from toys import DOUBLING, drifting_blobs, line_registry, same_weights, shrunk

from seqdis.core import InputError, TrainingError, train
from seqdis.core.storage.folder import RunFolder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="forks a process that holds torch")
FORK = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
CLIPS = drifting_blobs(12, 5, (8, 8))[0]


def fit(preset, out, **options):
    if preset == "line":
        return train(preset, data=DOUBLING, out=out, registry=line_registry(), **options)
    settings = shrunk(preset) | {"train.batch_size": 4, "train.checkpoint_every": 2}
    return train(preset, data=CLIPS, out=out, steps=5, device="cpu", settings=settings, **options)


def suffer(fault, moment, preset, out):
    """Resume, and fail at the given moment: a step, half a write, or either side of a rename."""
    moments, write, rename = count(), Path.write_bytes, Path.replace

    def maybe_fail(*_):
        if next(moments) == moment:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, "No space left on device")

    def write_in_halves(path, content):
        write(path, content[: len(content) // 2])
        maybe_fail()
        write(path, content)

    def rename_slowly(path, target):
        maybe_fail()
        rename(path, target)
        maybe_fail()

    Path.write_bytes, Path.replace = write_in_halves, rename_slowly
    try:
        fit(preset, out, resume=True, progress=maybe_fail if fault == "kill" else None)
    except TrainingError:
        sys.exit(errno.ENOSPC)


@pytest.mark.parametrize(
    ("preset", "seed"), [("line", 0), ("line", 1), ("pdvae-paper", 2), ("favae-paper", 3)]
)
def test_every_resume_ends_with_the_unbroken_runs_weights(tmp_path, preset, seed):
    unbroken, out = fit(preset, tmp_path / "unbroken"), tmp_path / "broken"
    chance, endings = random.Random(seed), []
    while 0 not in endings:
        fault = ("kill", "full")[len(endings) % 2]
        moment = chance.randrange(30 if preset == "line" else 14)
        attempt = FORK.Process(target=suffer, args=(fault, moment, preset, out))
        attempt.start()
        attempt.join()
        endings.append(attempt.exitcode)
        assert set(endings) <= {0, -signal.SIGKILL, errno.ENOSPC} and len(endings) < 200
    assert len(set(endings)) == 3
    assert same_weights(fit(preset, out, resume=True), unbroken)
    assert RunFolder(out).read_log() == RunFolder(unbroken.path).read_log()
    assert not list(out.glob(".partial*"))


def test_a_second_training_cannot_touch_the_folder_of_a_running_one(tmp_path):
    def intrude(options):
        with pytest.raises(InputError, match=r"Another training|already holds"):
            fit("line", tmp_path / "shared", **options)

    def let_others_try(progress):
        if (progress.stage, progress.step) == ("first", 10):
            for options in ({}, {"resume": True}, {"overwrite": True, "seed": 1}):
                (other := FORK.Process(target=intrude, args=(options,))).start()
                other.join()
                assert other.exitcode == 0

    run = fit("line", tmp_path / "shared", progress=let_others_try)
    assert same_weights(run, fit("line", tmp_path / "alone"))
