"""Animals in relation to each other and to the walls: reading, geometry, teaching, generating."""

import numpy as np
import polars as pl
import pytest
import torch
from responses_made_up import agents
from sklearn.metrics.cluster import contingency_matrix

from seqdis.core import InputError, Registry, train, write
from seqdis.core.config.resolve import resolve_data
from seqdis.core.data.arena import find_walls, kept_inside
from seqdis.core.data.partners import RELATIONS, Relation
from seqdis.core.reading.training_data import prepare
from seqdis.core.refining.examples import NamedBouts
from seqdis.seqvae.generators.transition.augmentation import partner_rotated

STEPS, BOUT = 2400, 40


def chase(seed):
    """Return (2, T) complex places: one goes to and from the other, which ambles along."""
    random = np.random.default_rng(seed)
    other = (0.3 * np.exp(0.2j * random.normal(size=STEPS).cumsum())).cumsum()
    own = [other[0] + 60]
    for step, target in enumerate(other[:-1]):
        way = np.angle(target - own[-1]) + np.pi * (step // BOUT % 2) + 0.2 * random.normal()
        own.append(own[-1] + np.exp(1j * way))
    return np.array([own, other])


def long_table(places, names="abcdefghijkl"):
    return pl.concat(
        pl.DataFrame({"sequence": name, "time": range(len(own)), "x": own.real, "y": own.imag})
        for name, own in zip(names, places, strict=False)
    )


def prepared(source, partners=True):
    registry = Registry.installed()
    settings = {"data.source": str(source), "data.partners": partners}
    return prepare(resolve_data(settings, registry), registry)


def relation(data):
    poses = data.parts.train.sequences
    measures = data.body.surroundings(poses, slice(None))[:, :RELATIONS]
    return Relation(*measures.T), poses


@pytest.mark.parametrize(
    "columns", [("x1", "y1", "x2", "y2"), ("cat_x", "cat_y", "rat_x", "rat_y")]
)
def test_points_side_by_side_see_each_other_in_their_own_frames(columns, tmp_path):
    own, other = chase(0)[:, :400]
    table = dict(zip(columns, (own.real, own.imag, other.real, other.imag), strict=True))
    pl.DataFrame(table).write_csv(tmp_path / "pair.csv")
    seen, _ = relation(data := prepared(tmp_path / "pair.csv"))
    bearing = np.angle((other - own)[1:] / np.diff(own))
    np.testing.assert_allclose(seen.sideways[1:400], np.sin(bearing), atol=1e-5)
    np.testing.assert_allclose(
        np.sinh(seen.distance[:400]) * data.body.length, abs(other - own), 1e-4
    )
    heading = np.angle(np.diff(other) / np.diff(own))
    np.testing.assert_allclose(seen.heading_cos[1:400], np.cos(heading), atol=1e-5)


def test_poses_in_3d_meet_the_nearest_of_their_file_at_their_own_times(tmp_path):
    def animal(name, times, y, z):
        x = 0.25 * np.array(times)
        ends = {"nose": x + 1, "tailbase": x - 1}
        columns = {
            f"{part}_{axis}": value
            for part in ends
            for axis, value in zip("xyz", (ends[part], y, z), strict=True)
        }
        return pl.DataFrame({"sequence": name, "time": times, **columns})

    every = list(range(300))
    trio = (
        animal("a", every, 1.0, 0.0),
        animal("b", every[100:], 4.0, 4.0),
        animal("c", every, 9.0, 0.0),
    )
    pl.concat(trio).write_csv(tmp_path / "one.csv")
    pl.concat([animal("d", every, 1.5, 0.0), animal("e", every, 3.5, 1.0)]).write_csv(
        tmp_path / "two.csv"
    )
    seen, poses = relation(data := prepared(tmp_path))
    assert poses.ids.tolist() == list("abcde") and data.body.front == "nose"
    np.testing.assert_allclose(2 * np.sinh(seen.distance[:300]), [8] * 100 + [5] * 200, 1e-4)
    np.testing.assert_allclose(2 * np.sinh(seen.front_to_back[200]), 29**0.5, 1e-4)
    assert seen.up[200] == pytest.approx(0.8)
    # No moment is held out of one animal and trained on through its partner.
    held_out = data.parts.test.copy()
    times = dict(zip(held_out.ids, np.split(held_out.times, held_out.starts[1:]), strict=True))
    assert set(times["b"]) == set(times["a"]) - set(range(100))


def test_a_partner_has_no_velocity_across_rows_that_its_tracker_left_out(tmp_path):
    table = long_table(chase(0)[:, :400])
    lost = (pl.col("sequence") == "b") & pl.col("time").is_between(100, 159)
    table.filter(~lost).write_csv(tmp_path / "pair.csv")
    seen, _ = relation(data := prepared(tmp_path / "pair.csv"))
    speed = np.hypot(seen.speed_forward, seen.speed_sideways)[:400] * data.body.length
    assert np.isnan(speed[100:161]).all()
    np.testing.assert_allclose(speed[np.r_[1:100, 161:400]], 0.3, 1e-4)


@pytest.mark.parametrize(("count", "message"), [(1, "no file with several"), (11, "limit of 10")])
def test_too_few_or_too_many_animals_are_refused(count, message, tmp_path):
    long_table(chase(0)[0, :100] + np.arange(count)[:, None]).write_csv(tmp_path / "all.csv")
    with pytest.raises(InputError, match=message):
        prepared(tmp_path / "all.csv")


def test_the_flag_is_suggested_for_a_file_of_several_animals(tmp_path):
    for count in (1, 2):
        long_table(chase(0)[:count]).write_csv(tmp_path / "all.csv")
        notices = prepared(tmp_path / "all.csv", partners=False).notices
        assert any("--partners" in notice for notice in notices) == (count == 2)


def test_tracks_with_gaps_get_the_suggestion_and_an_example_in_a_gap_is_skipped(tmp_path):
    table = long_table(chase(0)[:, :600])
    lost = (pl.col("sequence") == "a") & pl.col("time").is_between(100, 159)
    table.filter(~lost).write_csv(file := tmp_path / "pair.csv")
    assert any("--partners" in notice for notice in prepared(file, partners=False).notices)
    examples = {"sequence": ["a"] * 3, "start": [5, 110, 45], "end": [35, 150, 75]}
    examples["name"] = ["chase", "flee", "flee"]
    poses = prepared(file).parts.train.sequences
    bouts = NamedBouts.read(examples, poses, Registry.installed())
    assert bouts.first.tolist() == [5, 45] and "skipped: 1" in bouts.notices[0]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, places = tmp_path_factory.mktemp("pairs"), chase(0)
    places[:, 900:940] = complex(np.nan, np.nan)
    long_table(places).write_csv(folder / "pair.csv")
    starts = np.r_[np.arange(8) * BOUT + 3, 905]
    examples = {
        "sequence": ["a"] * 8 + ["pair"] * 2,
        "start": [*starts, 330],
        "end": [*starts + 32, 350],
        "name": ["chase", "flee"] * 4 + ["chase"] * 2,
    }
    settings = {"train.steps": 30, "train.batch_size": 12, "model.transition_width": 32}
    options = {"examples": examples, "settings": settings, "device": "cpu"}
    return train(data=folder / "pair.csv", partners=True, out=folder / "run", **options)


def test_an_example_may_name_the_pair_and_one_with_nothing_tracked_is_skipped(run):
    (taught,) = run.refinements
    assert taught.examples == {"chase": 4 + 2, "flee": 4}
    assert any("skipped" in warning and "at 905" in warning for warning in taught.warnings)


def test_one_animal_is_moved_against_the_real_future_of_the_other(run):
    def path(places):
        new = run.generate(long_table(places), policy="flee", sequence="a", context=8, length=20)
        assert new.channels == ("x", "y")
        return new.values @ [1, 1j]

    real, hidden, elsewhere = chase(1), chase(1), chase(1)
    hidden[0, 8:], elsewhere[1, 17:] = complex(np.nan, np.nan), real[1, 17:] + 90
    np.testing.assert_allclose(path(hidden), path(real), atol=1e-4)
    apart = abs(path(elsewhere) - path(real))
    assert apart[:10].max() < 1e-4 and apart[10:].min() > 1e-3
    assert abs(np.diff(path(real))).mean() == pytest.approx(1, rel=0.3)


def test_agents_at_one_speed_are_parted_by_what_they_answer(tmp_path):
    """A law may be split, but no policy may mix two."""
    data, new = (agents("development", seed) for seed in (0, 1))
    run = train(data=data, partners=True, generator=False, out=tmp_path)
    given = run.read(new)
    own = np.char.endswith(given.ids, "a").repeat(given.lengths)
    counts = contingency_matrix(given.step_labels[own], run.segment(given).policy[own])
    assert counts.shape[1] <= 8 and counts.max(0).sum() > 0.9 * counts.sum()


def test_a_partner_that_is_swung_round_asks_for_a_turn_that_way():
    torch.manual_seed(0)
    ahead = Relation(*[0.0] * RELATIONS)._replace(forward=1.0, heading_cos=-1.0, speed_sideways=2.0)
    states, corruption = partner_rotated(torch.tensor([5, 0.5, *ahead]).repeat(50, 3, 1), 2, 10)
    seen, turn = Relation(*states[..., 2:].unbind(-1)), 10 * (states[..., 1] - 0.5)
    expected = torch.stack([turn.cos(), turn.sin(), -turn.sin(), -2 * turn.sin()])
    found = torch.stack([seen.forward, seen.sideways, seen.heading_sin, seen.speed_forward])
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=0)
    assert turn.std() > 1 and torch.allclose(states[..., :2] + corruption, torch.tensor([5, 0.5]))


def test_a_simulation_that_is_told_the_partner_equals_the_roll_out(run):
    places = chase(1)
    given = run.read(long_table(places))
    whole = run.generate(given, policy="flee", sequence="a", context=8, length=6).values
    simulation = run.simulate(given.select([0], slice(8)))
    stepped = [simulation.step("flee", [place.real, place.imag]) for place in places[1, 8:14]]
    np.testing.assert_allclose(stepped, whole, atol=1e-3)


def test_the_report_says_how_a_policy_stands_to_the_partner(run, tmp_path):
    write(run, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "could not be made" not in page
    assert "retreating" in page and "The partner is black" in page


def test_walls_are_found_round_a_box_but_not_in_the_open_and_stop_a_step():
    random = np.random.default_rng(0)
    assert not find_walls(random.normal(size=(4000, 2)) @ [1, 1j])
    assert not find_walls(chase(0)[1])
    walls = np.array(find_walls(random.uniform(-1, 1, (4000, 2)) @ [1, 1j]))
    before, after = np.array([0.9, 0.1, 5]), np.array([1.5 + 0.3j, 0.3j, 6])
    np.testing.assert_allclose(kept_inside(walls, before, after), [1 + 0.3j, 0.3j, 6], atol=0.06)
