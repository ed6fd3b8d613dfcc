import subprocess
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

from seqdis.core import InputError
from seqdis.data.datasets import doom as dataset
from seqdis.data.datasets import doom_recorder as recorder
from seqdis.data.datasets.components import VizdoomConfig

needs_vizdoom = pytest.mark.skipif(not find_spec("vizdoom"), reason="needs the group vizdoom")


def record(root, episodes, **options):
    config = VizdoomConfig(source="vizdoom", root=str(root), episodes=episodes, **options)
    return dataset.vizdoom(config).sequences


@needs_vizdoom
def test_a_cut_off_recording_is_continued_and_leaves_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    whole = record(tmp_path / "whole", 12)
    assert np.asarray(whole).shape == (12, 20, 64, 64, 3)
    assert len(np.unique(np.asarray(whole), axis=0)) == 12
    record(tmp_path / "cut", 10)
    (frames,) = (tmp_path / "cut").glob("*.frames")
    frames.write_bytes(frames.read_bytes()[:-1000])
    continued = record(tmp_path / "cut", 12)
    np.testing.assert_array_equal(continued.values, whole.values)
    np.testing.assert_array_equal(continued.labels, whole.labels)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut", "whole"]
    monkeypatch.setattr(subprocess, "Popen", None)
    assert len(record(tmp_path / "cut", 11)) == 11


def test_without_the_package_it_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setattr(dataset, "find_spec", lambda _: None)
    with pytest.raises(InputError, match="pip install vizdoom"):
        record(tmp_path, 10)


class ScriptedGame:
    """Lasts 30 frames, shows each frame's number, and is hit on the way to frame 15."""

    def set_seed(self, seed): ...

    def new_episode(self):
        self.frame = 0

    def is_episode_finished(self):
        return self.frame == 30

    def get_state(self):
        screen = np.full((125, 200, 3), self.frame, np.uint8)
        return SimpleNamespace(screen_buffer=screen, game_variables=[100 - 8 * (self.frame >= 15)])

    def make_action(self, buttons, skip):
        self.frame += 1


def test_a_clip_is_labelled_by_whether_it_shows_a_hit():
    labels = set()
    for episode in range(12):
        *pixels, label = recorder.clip_of(ScriptedGame(), 0, episode, 10)
        shown = set(pixels)
        assert len(shown) == 10 and label == ({14, 15} <= shown)
        labels.add(label)
    assert labels == {0, 1}


class SteeredGame(ScriptedGame):
    """Shows the frame's number in red, and in green and blue the buttons that led into it."""

    def new_episode(self):
        self.frame, self.buttons = 0, [0, 0]

    def get_state(self):
        screen = np.full((125, 200, 3), [self.frame, *self.buttons], np.uint8)
        return SimpleNamespace(screen_buffer=screen, game_variables=[100])

    def make_action(self, buttons, skip):
        self.frame, self.buttons = self.frame + 1, buttons


def test_actions_are_held_and_label_the_frames_that_they_lead_into():
    changes = set()
    for episode in range(12):
        clip = np.frombuffer(recorder.clip_of(SteeredGame(), 0, episode, 20, 8, "action"), np.uint8)
        frame, left, right = clip[:-20].reshape(20, -1, 3)[:, 0].T
        pressed = np.select([left > 0, right > 0], ["left", "right"], "stay")
        assert np.array(recorder.ACTIONS)[clip[-20:]].tolist() == pressed.tolist()
        changes |= set(frame[1:][pressed[1:] != pressed[:-1]].tolist())
    assert {9, 17} <= changes <= {1, 9, 17, 25}


class ShotAtGame(SteeredGame):
    """A fireball will arrive to the player's left in some episodes, and to the right in others."""

    def set_seed(self, seed):
        self.side = (-1) ** (seed % 2)

    def send_game_command(self, command): ...

    def is_episode_finished(self):
        return False

    def get_state(self):
        state, ball = super().get_state(), {"name": "DoomImpBall", "velocity_x": -10}
        state.screen_buffer[..., 0] = self.side > 0
        state.objects = [
            SimpleNamespace(name="DoomPlayer", position_x=-400, position_y=400),
            SimpleNamespace(
                **ball, position_x=-200, position_y=400 - 50 * self.side, velocity_y=5 * self.side
            ),
            SimpleNamespace(**ball, position_x=0, position_y=400 - 99 * self.side, velocity_y=0),
        ]
        return state


def test_two_scripts_move_as_often_but_one_towards_the_next_fireball_and_one_away():
    moves = {name: [] for name in recorder.SCRIPTS}
    for episode in range(24):
        clip = np.frombuffer(recorder.clip_of(ShotAtGame(), 0, episode, 20, 1, "script"), np.uint8)
        ball_left, left, right = clip[:-1].reshape(20, -1, 3)[:, 0].T.astype(int)
        moves[recorder.SCRIPTS[clip[-1]]] += list((left - right) * (2 * ball_left - 1))
    assert set(moves["seeking"]) == {0, 1} and set(moves["dodging"]) == {0, -1}
    assert np.abs(list(moves.values())).mean(1) == pytest.approx([2 / 3] * 2, abs=0.1)


@needs_vizdoom
def test_a_recording_by_action_has_a_label_for_each_frame(tmp_path):
    clips = record(tmp_path, 10, length=6, hold=8, label_by="action")
    assert clips.labels is None and clips.step_labels.shape == (60,)
    assert set(clips.step_labels) == {"left", "right", "stay"}
