"""Properties of config parsing, policy schedules, windows and readers, on seeded random input."""

import csv
import tempfile
from contextlib import suppress
from pathlib import Path

import attrs
import numpy as np
import torch
from hypothesis import given, settings
from hypothesis import strategies as some
from hypothesis.extra.numpy import arrays

from seqdis.core import DataDescription, InputError, Registry, Sequences
from seqdis.core.config.resolve import resolve, resolve_data, to_settings
from seqdis.core.config.settings import parse_assignments
from seqdis.core.data.windows import Windows
from seqdis.core.inference.policy_schedule import expand
from seqdis.core.reading.dataset import open_dataset
from seqdis.core.storage.folder import RunFolder

quick = settings(max_examples=60, derandomize=True, database=None, deadline=None)
INSTALLED = Registry.installed()
PRESETS = [preset.name for preset in INSTALLED.of_kind("preset")]
NUMBERS = some.integers(-3, 10**12) | some.floats() | some.sampled_from(["none", "true", "1,2", ""])


def read(path):
    config = resolve_data({"data.source": str(path)}, INSTALLED)
    return open_dataset(config, INSTALLED).sequences


@settings(quick, max_examples=300)
@given(some.sampled_from(PRESETS), some.data(), NUMBERS | some.text(max_size=6))
def test_a_setting_is_refused_or_survives_the_config_file(preset, data, value):
    keys = sorted(set(to_settings(resolve({"preset": preset}, INSTALLED))) - {"data.source"})
    asked = parse_assignments([f"{data.draw(some.sampled_from(keys))}={value}"])
    try:
        config = resolve({"preset": preset} | asked, INSTALLED)
    except InputError:
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch))
        folder.write_config(config)
        assert attrs.asdict(resolve(folder.read_config(), INSTALLED)) == attrs.asdict(config)


@quick
@given(
    some.lists(some.tuples(some.integers(0, 2), some.integers(1, 50), some.booleans()), min_size=1),
    some.sampled_from([",", " , "]),
)
def test_a_schedule_spells_out_its_stretches(stretches, comma):
    names = ("walk", "run fast", "rest")
    text = comma.join(f"{names[k] if named else k}:{steps}" for k, steps, named in stretches)
    expected = [k for k, steps, _ in stretches for _ in range(steps)]
    assert expand(text, 3, None, names).tolist() == expected


@settings(quick, max_examples=300)
@given(some.text("0123456789:,- a²٣", max_size=12))
def test_any_text_is_refused_or_a_valid_schedule(text):
    with suppress(InputError):
        steps = expand(text, 3, None)
        assert len(steps) and set(steps.tolist()) <= {0, 1, 2}


@quick
@given(some.lists(some.integers(2, 12), min_size=1, max_size=5), some.integers(1, 14))
def test_a_window_is_a_piece_of_one_sequence_with_its_gaps_masked(lengths, window):
    series = [100.0 * n + np.arange(length)[:, None] + [0, 0.5] for n, length in enumerate(lengths)]
    series[0][0, 1] = np.nan
    sequences = Sequences.from_arrays(series)
    description = DataDescription.of(sequences)
    batch = Windows(sequences, description, torch.device("cpu")).sample(20, window)
    for values, mask, owner, first in zip(
        batch.values, batch.mask, batch.ids, batch.times[:, 0], strict=True
    ):
        piece = series[owner][first : first + window]
        assert len(piece) == min(window, lengths[owner])
        restored = np.where(mask, values.numpy() * description.scale + description.offset, np.nan)
        np.testing.assert_allclose(restored[: len(piece)], piece, atol=1e-3)
        assert not mask[len(piece) :].any() and not values[~mask].any()


@quick
@given(
    arrays(
        np.float32,
        some.tuples(some.integers(2, 4), some.integers(3, 6), some.integers(1, 3)),
        elements=some.floats(-1e6, 1e6, width=32),
        unique=True,
    ),
    some.sampled_from([",", ";", "\t"]),
    some.sampled_from(["\n", "\r\n"]),
    some.sampled_from(["utf-8", "utf-8-sig"]),
    some.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_a_table_reads_the_same_however_it_was_saved(values, delimiter, ending, encoding, quoting):
    header = ["sequence", *(f"größe {n}" for n in range(values.shape[2]))]
    rows = [[f"s{n}", *step] for n, sequence in enumerate(values.tolist()) for step in sequence]
    with tempfile.TemporaryDirectory() as scratch:
        with (path := Path(scratch, "t.csv")).open("w", encoding=encoding, newline="") as file:
            dialect = {"delimiter": delimiter, "lineterminator": ending, "quoting": quoting}
            csv.writer(file, **dialect).writerows([header, *rows])
        np.testing.assert_array_equal(np.asarray(read(path)), values)


@settings(quick, max_examples=200)
@given(
    some.sampled_from([".csv", ".ts", ".npy", ".npz", ".parquet"]),
    some.binary(max_size=40) | some.text('01.,;:"\n @ax', max_size=40).map(str.encode),
    some.sampled_from([b"", b"a,b\n1,2\n", b"@classLabel false\n@data\n"]),
)
def test_any_file_is_read_or_refused_with_a_message(suffix, content, start):
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, f"any{suffix}")).write_bytes(start + content)
        try:
            sequences = read(path)
        except InputError as refusal:
            assert path.name in str(refusal)
        else:
            assert sequences.lengths.sum() == len(sequences.values) > 0
