import os
import subprocess
import sys
from pathlib import Path

import pytest

CONTENT = "sequence,time,[red]a,note\n" + "".join(
    f"s{s},{t},{s * t},hi\n" for s in range(1, 21) for t in range(3)
)


def test_inspect_shows_how_a_table_was_understood(command, tmp_path):
    (tmp_path / "mine.csv").write_text(CONTENT)
    facts = command("data", "inspect", "mine.csv", "--fps", 50, "--json").json
    assert (facts["sequences"], facts["steps"], facts["rate"]) == (20, 60, 50)
    assert facts["channels"] == [
        {"name": "[red]a", "min": 0, "mean": 10.5, "max": 40, "missing": 0}
    ]
    assert [part["sequences"] for part in facts["split"].values()] == [16, 1, 3]
    text = command("data", "inspect", "mine.csv").out
    assert "[red]a" in text
    assert "hold text: 'note'" in text


def test_inspect_does_not_import_torch(tmp_path):
    (tmp_path / "mine.csv").write_text(CONTENT)
    script = (
        "import sys\nfrom seqdis.cli.app import build_app\n"
        "build_app()(['data', 'inspect', 'mine.csv'], standalone_mode=False)\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


@pytest.mark.skipif("SEQDIS_DATA" not in os.environ, reason="needs the real data in SEQDIS_DATA")
@pytest.mark.parametrize(
    ("name", "sequences", "steps", "shape"),
    [
        ("timeseries/basic_motions.csv", 80, 8000, [6]),
        ("timeseries/BasicMotions_TRAIN.ts", 40, 4000, [6]),
        ("timeseries/Daphnet_S06R02E0.csv", 1, 7040, [9]),
        ("timeseries/stocks.csv", 5, 560, [1]),
        ("pose/mouse_open_field", 1, 7200, [12]),
        ("pose/hapt/hapt_waist_acc.csv", 3, None, [3]),
        ("pose/mice_3d", 5, None, [27]),
        ("states/mocap/amc_86_01.npz", 1, None, [4]),
        ("states/tssb/Beef.npz", 1, None, [1]),
        ("weizmann/bend", 9, None, [3, 51, 64]),
        ("kth/person07_running_d3_uncomp.avi", 1, 345, [1, 48, 64]),
    ],
)
def test_real_data_needs_no_flag(command, name, sequences, steps, shape):
    facts = command("data", "inspect", Path(os.environ["SEQDIS_DATA"]) / name, "--json").json
    assert (facts["sequences"], facts["shape"]) == (sequences, shape)
    assert steps in (facts["steps"], None)
