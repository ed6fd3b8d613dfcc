"""Two gloo processes on loopback, started by torchrun."""

import json
import os
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import on_each_rank
import pytest
import torch
from toys import DOUBLING

from seqdis.core import load
from seqdis.core.storage.folder import RunFolder


def torchrun(*arguments):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--master-addr=127.0.0.1", f"--master-port={port}", *map(str, arguments)]
    loopback = {"GLOO_SOCKET_IFNAME": socket.if_indextoname(1), "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | loopback, timeout=600
    )


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    out = tmp_path_factory.mktemp("ranks")
    killed = torchrun(on_each_rank.__file__, "die", out)
    position = RunFolder(out / "rank-0" / "killed").read_checkpoint()[1]
    done = torchrun(on_each_rank.__file__, "everything", out)
    assert done.returncode == 0, done.stderr
    found = [torch.load(out / f"found-{rank}.pt") for rank in (0, 1)]
    return SimpleNamespace(out=out, killed=killed, position=position, found=found)


def identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


@pytest.mark.parametrize("model", on_each_rank.MODELS)
def test_ranks_keep_identical_weights_and_buffers(job, model):
    first, second = (found["weights"][model] for found in job.found)
    identical(first, second)
    identical(first[-1], load(job.out / "rank-0" / model, device="cpu").model.state_dict())


@pytest.mark.parametrize("preset", on_each_rank.COMPARED)
def test_the_gradient_is_that_of_one_process_on_the_joined_batch(job, preset):
    alone = on_each_rank.gradients(preset)
    for stage, expected in alone.items():
        for found in job.found:
            assert (found["gradients"][preset][stage] - expected).norm() < 1e-4 * expected.norm()


def test_the_video_generators_gradient_is_the_mean_of_those_of_the_two_shares(job):
    first, second = map(on_each_rank.video_generator_gradient, ([0, 1, 2, 3], [4, 5, 6, 7]))
    expected = (first + second) / 2
    assert (first - second).norm() > 0.01 * expected.norm()
    for found in job.found:
        assert (found["video generator"] - expected).norm() < 1e-4 * expected.norm()


def test_the_data_is_sharded(job):
    first, second = (found["drawn"] for found in job.found)
    assert not first & second and first | second == set(range(20))


def test_rank_0_alone_writes(job):
    assert not (job.out / "rank-1").exists()
    assert job.found[1]["unbroken"]["slope"].item() == pytest.approx(1, abs=0.02)


def test_a_dead_rank_ends_the_job_and_the_resume_equals_an_unbroken_run(job):
    assert job.killed.returncode != 0
    assert (job.position["stage"], job.position["step"]) == (1, 28)
    for found in job.found:
        identical(found["resumed"], found["unbroken"])


def test_every_rank_hears_a_refusal(job):
    for found in job.found:
        assert "already holds a run" in found["occupied"]
        assert "Rank 1 has other data" in found["other data"]


def test_a_sweep_spreads_its_runs_over_the_ranks(job):
    assert [found["ran"] for found in job.found] == [["seed-0", "seed-2"], ["seed-1"]]
    assert [found["swept"] for found in job.found] == [[None] * 3] * 2


def test_the_command_speaks_once_and_ends_with_a_report(tmp_path):
    np.save(data := tmp_path / "series.npy", DOUBLING)
    options = "--data", data, "--steps", 3, "--policies", 2, "--out", tmp_path / "run", "--json"
    done = torchrun("-m", "seqdis.cli", "train", *options)
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "run" / "report.html") in json.loads(done.stdout)["files"]
