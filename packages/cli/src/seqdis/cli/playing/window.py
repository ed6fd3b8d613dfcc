"""The window of `seqdis play`, and its keys."""

import os
from collections.abc import Callable, Generator

from seqdis.cli.playing.screen import SHOWN_STEPS, Screen
from seqdis.core import InputError, Simulation
from seqdis.core.data.sequences import Array
from seqdis.data.extras import needing_extra

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
with needing_extra("play", "pygame-ce", "seqdis play"):
    import pygame

KEYS = "0–9 or ← →: policy   Space: pause   R: restart   Esc: quit"

_DIGITS = {
    getattr(pygame, f"K_{prefix}{digit}"): digit for digit in range(10) for prefix in ("", "KP")
}
# SDL falls back on this driver where there is no display, and nobody could then press a key.
_HEADLESS = "offscreen"


def play(
    begin: Callable[[], Simulation], screen: Screen, policies: int, rate: float
) -> Generator[tuple[Array, int | None], None, None]:
    """Yield each step and its policy as it is shown, until the player quits."""
    try:
        window, clock = _open(screen.size), pygame.time.Clock()
        simulation, recent, paused = begin(), list[Array](), False
        policy = simulation.policy
        while True:
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type == pygame.QUIT or key in (pygame.K_ESCAPE, pygame.K_q):
                    return
                if key == pygame.K_r:
                    simulation, recent = begin(), []
                paused ^= key == pygame.K_SPACE
                if key is not None and policy is not None:
                    policy = _chosen(key, policy, policies)
            if not paused:
                recent = [*recent[1 - SHOWN_STEPS :], simulation.step(policy)]
                yield recent[-1], policy
            if recent:
                pixels = screen.draw(recent, policy).tobytes()
                window.blit(pygame.image.frombytes(pixels, screen.size, "RGB"))
            pygame.display.flip()
            clock.tick(rate)
    except KeyboardInterrupt:
        # Ctrl-C ends the game as Esc does, and so keeps the recording.
        return
    finally:
        pygame.quit()


def _open(size: tuple[int, int]) -> pygame.Surface:
    try:
        pygame.display.init()
        if pygame.display.get_driver() == _HEADLESS != os.environ.get("SDL_VIDEODRIVER"):
            raise pygame.error("there is no display")
        pygame.display.set_caption(f"seqdis   {KEYS}")
        return pygame.display.set_mode(size)
    except pygame.error as error:
        raise InputError(
            f"No window can be opened: {error}. seqdis generate needs none."
        ) from error


def _chosen(key: int, policy: int, policies: int) -> int:
    if key in (pygame.K_LEFT, pygame.K_RIGHT):
        return (policy + (1 if key == pygame.K_RIGHT else -1)) % policies
    return _DIGITS[key] if _DIGITS.get(key, policies) < policies else policy
