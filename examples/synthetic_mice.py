"""Write the input of docs/guide-figure.md here: six mice, of which three freeze after a tone."""

from pathlib import Path

import numpy as np
import polars as pl

random = np.random.default_rng(0)
tones: list[tuple[str, float, str]] = []
scored: list[tuple[str, int, int, str]] = []
body = {"nose": 30, "left_ear": 18 - 8j, "right_ear": 18 + 8j, "back": 0, "tail_base": -30}
Path("tracks").mkdir()
for mouse in range(6):
    state = random.choice(3, 60, p=[0.45, 0.4, 0.15]).repeat(random.integers(30, 70, 60))[:2400]
    for frame in np.arange(100, 2200, 250) + random.integers(0, 80, 9):
        tones.append((f"mouse{mouse}", frame / 20, "tone"))
        if mouse < 3:
            state[frame + 5 : frame + 65] = 2
    heading = np.exp(1j * np.array([0, 0.15, 0])[state].cumsum())
    place = (np.array([4, 1, 0])[state] * heading).cumsum() + 5000 * (1 + 1j)
    table: dict[str, object] = {"frame": np.arange(len(state))}
    for part, offset in body.items():
        point = place + offset * heading + random.normal(0, 0.3, (len(state), 2)) @ [1, 1j]
        table |= {f"{part}_x": point.real, f"{part}_y": point.imag, f"{part}_score": 0.99}
    pl.DataFrame(table).write_csv(f"tracks/mouse{mouse}.csv")
    names = np.array(["walk", "turn", "freeze"])[state]
    scored += [(f"mouse{mouse}", at, at, names[at]) for at in range(0, 2400, 40)]
pl.DataFrame(tones, ["sequence", "time (s)", "name"], orient="row").write_csv("tones.csv")
pl.DataFrame(scored, ["sequence", "start", "end", "name"], orient="row").write_csv("scored.csv")
groups = {"sequence": [f"mouse{n}" for n in range(6)], "group": ["shocked"] * 3 + ["control"] * 3}
pl.DataFrame(groups).write_csv("animals.csv")
