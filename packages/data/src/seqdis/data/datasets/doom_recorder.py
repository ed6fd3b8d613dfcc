"""A program that plays episodes and writes a clip of each, and its labels, to standard output.

It is a process of its own because the game writes into the working folder and must be closed.
When its reader ends, however abruptly, the broken pipe makes it clean up.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

SIDE = 64
ACTIONS = ("left", "right", "stay")
_SKIP = 3
_LEFT_RIGHT_STAY = ([1, 0], [0, 1], [0, 0])
_MOST_FRAMES = 700


def clip_of(
    game: Any, seed: int, episode: int, length: int, hold: int = 1, by_action: bool = False
) -> bytes:
    """Return a random window of one episode as RGB bytes, then its labels.

    These are 1 if it lost health and else 0, or `by_action` the action that led into each frame.
    """
    random = np.random.default_rng([seed, episode])
    screens: list[Any] = []
    while len(screens) < length:
        game.set_seed(int(random.integers(2**31)))
        game.new_episode()
        screens, health, actions = [], [], [ACTIONS.index("stay")]
        # A fatal hit ends the episode before it can be seen.
        while not game.is_episode_finished() and len(screens) < _MOST_FRAMES:
            state = game.get_state()
            screens.append(state.screen_buffer)
            health.append(state.game_variables[0])
            actions.append(actions[-1] if (len(screens) - 1) % hold else int(random.integers(3)))
            game.make_action(_LEFT_RIGHT_STAY[actions[-1]], _SKIP)
    first = int(random.integers(len(screens) - length + 1))
    was_hit = health[first + length - 1] < health[first]
    labels = actions[first : first + length] if by_action else [int(was_hit)]
    return b"".join(map(_small, screens[first : first + length])) + bytes(labels)


def _small(screen: Any) -> bytes:
    height, width = screen.shape[:2]
    centre = ((width - height) / 2, 0, (width + height) / 2, height)
    return Image.fromarray(screen).resize((SIDE, SIDE), Image.Resampling.BILINEAR, centre).tobytes()


def record(seed: int, length: int, hold: int, by_action: int, first: int, stop: int) -> None:
    # The game prints too, so the clips get a descriptor of their own, which it does not inherit.
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    import vizdoom

    with tempfile.TemporaryDirectory(prefix="seqdis-") as folder, contextlib.chdir(folder):
        game = vizdoom.DoomGame()
        game.load_config(str(Path(vizdoom.scenarios_path) / "take_cover.cfg"))
        game.set_screen_format(vizdoom.ScreenFormat.RGB24)
        game.set_screen_resolution(vizdoom.ScreenResolution.RES_200X125)
        game.set_window_visible(False)
        with contextlib.closing(game), contextlib.suppress(BrokenPipeError), out:
            game.init()
            for episode in range(first, stop):
                out.write(clip_of(game, seed, episode, length, hold, bool(by_action)))
                out.flush()


if __name__ == "__main__":
    record(*map(int, sys.argv[1:]))
