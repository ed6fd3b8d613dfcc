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
SCRIPTS = ("dodging", "seeking")
_SKIP = 3
_LEFT_RIGHT_STAY = ([1, 0], [0, 1], [0, 0])
_MAX_FRAMES = 700
# A script's clip begins between these frames, when fireballs are in the air.
_SCRIPT_START = 30, 60
# In the map's units: where the player can stand, and how far to each side a script looks.
_ROOM, _SIDESTEP = (16, 752), 40


def clip_of(
    game: Any, seed: int, episode: int, length: int, hold: int = 1, label_by: str = "hit"
) -> bytes:
    """Return a window of one episode as RGB bytes, then its labels.

    These are 1 if it lost health and else 0, the action that led into each frame, or the script.
    A script changes only the side of a random move, so both scripts move equally often.
    """
    random = np.random.default_rng([seed, episode])
    script = episode % len(SCRIPTS) if label_by == "script" else None
    frames = _MAX_FRAMES if script is None else length + random.integers(*_SCRIPT_START)
    screens: list[Any] = []
    while len(screens) < length:
        game.set_seed(int(random.integers(2**31)))
        game.new_episode()
        if script is not None:
            # Or the seeker would die young, and the number of monsters would give it away.
            game.send_game_command("god")
        screens, health, actions = [], [], [ACTIONS.index("stay")]
        # A fatal hit ends the episode before it can be seen.
        while not game.is_episode_finished() and len(screens) < frames:
            state = game.get_state()
            screens.append(state.screen_buffer)
            health.append(state.game_variables[0])
            action = actions[-1]
            if (len(screens) - 1) % hold == 0:
                action = int(random.integers(3))
                if script is not None and ACTIONS[action] != "stay":
                    action = _side(state.objects, SCRIPTS[script], action)
            actions.append(action)
            game.make_action(_LEFT_RIGHT_STAY[actions[-1]], _SKIP)
    if script is not None:
        return b"".join(map(_small, screens[-length:])) + bytes([script])
    first = int(random.integers(len(screens) - length + 1))
    was_hit = health[first + length - 1] < health[first]
    labels = actions[first : first + length] if label_by == "action" else [int(was_hit)]
    return b"".join(map(_small, screens[first : first + length])) + bytes(labels)


def _side(objects: Any, script: str, otherwise: int) -> int:
    """Return the move away from, or towards, the place where the next fireball will arrive."""
    player = next(one for one in objects if one.name == "DoomPlayer")
    arrivals = []
    for ball in objects:
        if ball.name == "DoomImpBall" and ball.velocity_x < 0 < ball.position_x - player.position_x:
            tics = (player.position_x - ball.position_x) / ball.velocity_x
            arrivals.append((tics, ball.position_y + tics * ball.velocity_y))
    if not arrivals:
        return otherwise
    left_right = np.clip(player.position_y + np.array([_SIDESTEP, -_SIDESTEP]), *_ROOM)
    misses = np.abs(left_right - min(arrivals)[1])
    return int(misses.argmax() if script == "dodging" else misses.argmin())


def _small(screen: Any) -> bytes:
    height, width = screen.shape[:2]
    centre = ((width - height) / 2, 0, (width + height) / 2, height)
    return Image.fromarray(screen).resize((SIDE, SIDE), Image.Resampling.BILINEAR, centre).tobytes()


def record(label_by: str, seed: int, length: int, hold: int, first: int, stop: int) -> None:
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
        game.set_objects_info_enabled(label_by == "script")
        with contextlib.closing(game), contextlib.suppress(BrokenPipeError), out:
            game.init()
            for episode in range(first, stop):
                out.write(clip_of(game, seed, episode, length, hold, label_by))
                out.flush()


if __name__ == "__main__":
    record(sys.argv[1], *map(int, sys.argv[2:]))
