"""What goes wrong on GPUs, with CUDA faked on the CPU."""

import threading
import warnings
from contextlib import contextmanager, nullcontext
from itertools import count, groupby
from types import SimpleNamespace
from unittest import mock

import pytest
import torch
from toys import DOUBLING, Line, interrupt_at, line_registry, same_weights

from seqdis.core import Batch, InputError, TrainingError, load, train
from seqdis.core.compute import ranks
from seqdis.core.sweep import launch, workers
from seqdis.core.training import trainer
from seqdis.core.training.cuda_step import FixedBatch, GraphedStep
from seqdis.core.training.step import Step


def train_line(out, **options):
    return train("line", data=DOUBLING, out=out, registry=line_registry(), **options)


@pytest.fixture
def cuda(monkeypatch):
    """Every step is a graphed one. `state` says what a model's loss is running under."""
    state = SimpleNamespace(mode=0, capturing=False, captures=0, generator=mock.Mock())

    @contextmanager
    def graph(*_, **__):
        state.captures += 1
        with mock.patch.object(state, "capturing", True):
            yield

    fakes = {
        **dict.fromkeys(("device", "stream"), nullcontext),
        **dict.fromkeys(("Stream", "current_stream", "default_stream", "CUDAGraph"), mock.Mock),
        "graph": graph,
        "default_generators": {None: state.generator},
        "get_sync_debug_mode": lambda: state.mode,
        "set_sync_debug_mode": lambda mode: setattr(state, "mode", mode),
    }
    for name, fake in fakes.items():
        monkeypatch.setattr(torch.cuda, name, fake)
    monkeypatch.setattr(torch._C, "_cuda_clearCublasWorkspaces", mock.Mock(), raising=False)
    monkeypatch.setattr(trainer, "make_step", GraphedStep)
    return state


def test_a_step_that_can_be_captured_is_captured_once_in_each_stage(cuda, tmp_path):
    with warnings.catch_warnings(action="error", category=UserWarning):
        train_line(tmp_path)
    assert (cuda.captures, cuda.mode) == (2, 0)


@pytest.mark.parametrize("syncs", [True, False])
def test_a_step_that_cannot_be_captured_trains_eagerly_with_a_note(request, tmp_path, syncs):
    eager, sample = train_line(tmp_path / "eager"), GraphedStep._sample
    cuda = request.getfixturevalue("cuda")

    def troubled(step):
        if cuda.capturing:
            raise RuntimeError("CUDA error: operation not permitted when stream is capturing")
        if syncs and cuda.mode == "warn":
            warnings.warn("called a synchronizing CUDA operation", stacklevel=1)
        return sample(step)

    with mock.patch.object(GraphedStep, "_sample", troubled), pytest.warns(UserWarning) as notes:
        assert same_weights(train_line(tmp_path / "run"), eager)
    (note,) = {str(note.message) for note in notes}
    assert "goes on eagerly" in note
    restored = cuda.generator.graphsafe_set_state.call_count
    assert (cuda.captures, restored, cuda.mode) == ((0, 0, 0) if syncs else (2, 2, 0))


def test_batches_that_are_drawn_ahead_reach_the_same_memory_once_each():
    numbers, sizes = count(), []

    def sample(size, length):
        sizes.append(size)
        return Batch.of(torch.tensor([[[next(numbers)]] * length for _ in range(size)]))

    fixed = FixedBatch(SimpleNamespace(sample=sample), 2, 3, ahead=4)
    values, seen = fixed.batch.values, []
    for _ in range(6):
        fixed.refill()
        seen += values[:, 0, 0].tolist()
    assert (seen, sizes) == (list(range(2, 14)), [2, 8, 8])


def test_a_run_resumes_without_the_fast_path(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train_line(tmp_path / "run", progress=interrupt_at("second", 10))
    resumed = train_line(tmp_path / "run", resume=True, settings={"train.accelerate": False})
    unbroken = train_line(tmp_path / "unbroken")
    torch.testing.assert_close(resumed.model.state_dict(), unbroken.model.state_dict())


def exhaust_the_gpu(*_, **__):
    raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")


@pytest.mark.parametrize(
    ("fault", "kind", "message"),
    [
        (exhaust_the_gpu, TrainingError, "GPU ran out of memory.*train.batch_size"),
        (lambda *_: torch.empty(2**58), TrainingError, "machine ran out of memory"),
        (lambda *_: torch.ones(2) @ torch.ones(3), RuntimeError, "inconsistent tensor size"),
    ],
)
def test_running_out_of_memory_names_what_to_lower(monkeypatch, tmp_path, fault, kind, message):
    monkeypatch.setattr(Line, "loss", fault)
    with pytest.raises(kind, match=message):
        train_line(tmp_path)


def test_any_command_that_runs_out_of_memory_ends_with_one_message(command, monkeypatch):
    monkeypatch.setattr("seqdis.core.load", exhaust_the_gpu)
    outcome = command("segment", "run", "--out", "a.csv")
    assert (outcome.status, "The GPU ran out of memory" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("places", "sharing"),
    [(["a0", "a1", "a0"], "0, 2"), (["a0", "a1", "b0"], None), (["a", "a", "a"], None)],
)
def test_ranks_that_share_a_card_are_refused(monkeypatch, places, sharing):
    told = []

    def share(own, source):
        told.append(own[1])
        return [places[source][0], places[source][1:] or None]

    monkeypatch.setattr(ranks, "count", lambda: len(places))
    monkeypatch.setattr(ranks, "share", share)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid=0))
    with pytest.raises(InputError, match=f"ranks {sharing} would") if sharing else nullcontext():
        ranks.check_own_cards(torch.device("cuda:0"))
    assert told == ["0"] * 3


@pytest.mark.parametrize(("device", "cards"), [("auto", [0, 1] * 4), ("cpu", [None] * 12)])
def test_a_sweep_spreads_its_processes_over_the_cards(monkeypatch, tmp_path, device, cards):
    started = []

    def worker(threads, card):
        started.append(card)
        return mock.Mock()

    for name, value in {"is_available": True, "device_count": 2, "current_device": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 16)
    monkeypatch.setattr(workers, "_Worker", worker)
    monkeypatch.setattr(workers, "wait", mock.Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        launch.sweep("favae", seeds=12, jobs=None, device=device, out=tmp_path)
    assert started == cards


def test_a_sweep_keeps_to_the_card_that_is_named(monkeypatch, tmp_path):
    for name, value in {"is_available": True, "device_count": 2, "current_device": 0}.items():
        monkeypatch.setattr(torch.cuda, name, lambda value=value: value)
    monkeypatch.setattr(
        workers, "on_streams", on_streams := mock.Mock(side_effect=KeyboardInterrupt)
    )
    with pytest.raises(KeyboardInterrupt):
        launch.sweep("favae", seeds=12, jobs=None, device="cuda:1", out=tmp_path)
    _, at_once, card, _ = on_streams.call_args.args
    assert (at_once, card) == (10, 1)


@pytest.fixture
def steps_on_one_card(monkeypatch):
    """Sweeps believe in one GPU. Each step's seed and stream are listed, in the order taken."""
    taken, local, step = [], threading.local(), Step.__call__

    def noting(self, done):
        taken.append((self.train.seed, getattr(local, "stream", None)))
        return step(self, done)

    monkeypatch.setattr(Step, "__call__", noting)
    monkeypatch.setattr(launch, "_cards_for", lambda _: [0])
    monkeypatch.setattr(torch.cuda, "Stream", lambda _: mock.Mock(device=SimpleNamespace(index=0)))
    monkeypatch.setattr(torch.cuda, "set_stream", lambda stream: setattr(local, "stream", stream))
    monkeypatch.setattr(torch.cuda, "default_generators", [mock.Mock()])
    return taken


def sweep_favae(out, **options):
    settings = {"data.source": "reaching", "model.untangle": False, "model.template": False}
    return launch.sweep("favae", seeds=3, steps=30, settings=settings, out=out, **options)


def test_runs_on_one_card_take_turns_and_end_as_they_would_alone(steps_on_one_card, tmp_path):
    before = torch.get_rng_state()
    together = sweep_favae(tmp_path / "together", jobs=2)
    assert torch.equal(torch.get_rng_state(), before)
    turns = [seed for seed, _ in groupby(seed for seed, _ in steps_on_one_card)]
    assert turns[:3] == [0, 1, 0]
    streams = dict(steps_on_one_card)
    assert streams[0] is streams[2] is not streams[1]
    for ours, alone in zip(together.runs, sweep_favae(tmp_path / "alone").runs, strict=True):
        assert same_weights(load(ours.path), load(alone.path))


def test_an_interrupted_sweep_on_one_card_stops_every_run(steps_on_one_card, tmp_path):
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        sweep_favae(tmp_path, jobs=None, progress=mock.Mock(side_effect=KeyboardInterrupt))
    assert threading.active_count() == threads
    assert len(list(tmp_path.rglob("model.safetensors"))) == 1
    assert not any(run.error for run in sweep_favae(tmp_path, jobs=None).runs)
