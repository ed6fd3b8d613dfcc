"""Atari games under random actions that are held, recorded through ale-py.

uv run --group games python benchmarks/games.py OUT.npz GAME
"""

import sys

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_SIDEWAYS = ("NOOP", "LEFT", "RIGHT")
_FOUR_WAYS = (*_SIDEWAYS, "UP", "DOWN")
ACTIONS = {
    "pong": _SIDEWAYS,
    "boxing": _FOUR_WAYS,
    "breakout": _SIDEWAYS,
    "demon_attack": _SIDEWAYS,
    "freeway": ("NOOP", "UP", "DOWN"),
    "seaquest": _FOUR_WAYS,
    "space_invaders": _SIDEWAYS,
    "tennis": _FOUR_WAYS,
}
TEST_GAMES = ("demon_attack", "tennis")

_FRAME_SKIP = 4
_HOLD = 8
# Most games begin with a tune or a pause, in which no action has an effect.
_INTRODUCTION = 40


def record(
    game: str, *, episodes: int = 60, length: int = 64, size: int = 64, seed: int = 0
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return frames (N, T, size, size, 3), and (N, T) the action that led into each."""
    from ale_py import Action, ALEInterface, LoggerMode, roms

    ALEInterface.setLoggerMode(LoggerMode.Error)
    ale, random = ALEInterface(), np.random.default_rng(seed)
    ale.setInt("random_seed", seed)
    ale.setFloat("repeat_action_probability", 0)
    rom = roms.get_rom_path(game)
    assert rom
    ale.loadROM(rom)
    choices = [getattr(Action, name) for name in ACTIONS[game]]

    def step(action: int, fire: bool) -> NDArray[np.uint8]:
        screens = []
        for frame in range(_FRAME_SKIP):
            ale.act(Action.FIRE if fire and not frame else choices[action])
            screens.append(ale.getScreenRGB())
        # Some sprites are drawn on every second frame only.
        screen = Image.fromarray(np.maximum(*screens[-2:]))
        return np.asarray(screen.resize((size, size), Image.Resampling.BOX))

    def play(steps: int) -> tuple[list[NDArray[np.uint8]], NDArray[np.int64]]:
        held = random.integers(len(choices), size=steps // _HOLD + 2).repeat(_HOLD)
        held = held[random.integers(_HOLD) :][:steps]
        # Fire serves the ball.
        return [step(action, fire=t % 32 == 0) for t, action in enumerate(held)], held

    clips: list[tuple[list[NDArray[np.uint8]], NDArray[np.int64]]] = []
    while len(clips) < episodes:
        ale.reset_game()
        play(_INTRODUCTION)
        while len(clips) < episodes:
            clip = play(length)
            if ale.game_over():
                break
            clips.append(clip)
    frames, actions = zip(*clips, strict=True)
    return np.array(frames), np.array(actions)


if __name__ == "__main__":
    x, actions = record(sys.argv[2])
    np.savez_compressed(sys.argv[1], x=x, actions=actions)
