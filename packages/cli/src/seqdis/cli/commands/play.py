"""`seqdis play`: an interactive roll-out, whose policy the keyboard chooses."""

from contextlib import closing
from itertools import count, islice
from pathlib import Path
from typing import Annotated

from typer import Option

from seqdis.cli import options
from seqdis.cli.output import console, print_json, print_written, tell
from seqdis.cli.result_files import OverwriteOption, check_replaceable, save
from seqdis.core.config.settings import Settings


@options.takes_settings
def command(
    folder: options.RunArgument,
    out: Annotated[
        Path | None,
        Option("--out", help="Record: the window as .mp4 or .gif, or the steps as .npz or .csv."),
    ] = None,
    data: options.DataOption = None,
    origin: Annotated[
        str | None,
        Option("--from", metavar="ID", help="The sequence to continue.", show_default="the first"),
    ] = None,
    start: Annotated[
        str | None,
        Option(metavar="TIME", help="Where the context begins.", show_default="the first step"),
    ] = None,
    context: Annotated[int, Option(help="Steps of the sequence that are given.")] = 4,
    length: Annotated[
        int | None, Option(min=1, help="Stop after so many steps.", show_default="at Esc")
    ] = None,
    rate: Annotated[float, Option(min=1, max=1000, help="Steps to play in a second.")] = 30,
    temperature: Annotated[float, Option(help="Scales the noise. 0 follows the mean.")] = 1.0,
    seed: Annotated[int, Option(help="Seeds the noise. Each restart takes the next.")] = 0,
    overwrite: OverwriteOption = False,
    device: options.DeviceOption = "auto",
    as_json: options.JsonOption = False,
    *,
    settings: Settings,
) -> None:
    """Continue a sequence in a window. The number keys choose the policy."""
    from seqdis.cli.playing.recording import Recording
    from seqdis.cli.playing.screen import Screen
    from seqdis.cli.playing.window import KEYS, play
    from seqdis.core import load
    from seqdis.core.inference.generation import contexts_of

    if out:
        options.check_out(out, data, folder, settings)
        check_replaceable(out, overwrite)
    run = load(folder, device=device)
    given = options.read_with_notes(run, data, settings)
    opening = contexts_of(given, context, str(given.ids[0]) if origin is None else origin, start)
    opening, body = opening.select([0]), run.description.body
    # Whatever can be refused is refused before the game, not after it.
    run.simulate(opening, temperature, seed)
    shown = body.to_points(opening) if body else opening
    seeds, screen = count(seed), Screen(run, shown)
    recording = Recording(out, shown, screen, rate, run.registry) if out else None
    console(stderr=True).print(KEYS)
    policies, steps = getattr(run.model, "policies", 0), 0
    game = play(lambda: run.simulate(opening, temperature, next(seeds)), screen, policies, rate)
    with closing(game):
        for step, policy in islice(game, length):
            steps += 1
            if recording and not recording.add(step, policy):
                tell(f"The recording is full after {steps:,} steps.")
                break
    if out and recording and steps:
        save(recording.result(), out, run.registry)
        print_written(out, f"{steps} steps", as_json, steps=steps, policy=recording.policies)
    elif as_json:
        print_json({"steps": steps})
