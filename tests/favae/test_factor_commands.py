import csv
import json

import numpy as np
import pytest
from PIL import Image

from seqdis.cli.app import main
from seqdis.core import load, train


@pytest.fixture
def seqdis(capsys):
    def call(*arguments, status=0):
        with pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--json"])
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else json.loads(printed.out)

    return call


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    return train("favae", data="reaching", settings={"data.length": 10}, steps=40, out=out).path


def test_score_of_encoded_factors_equals_evaluate(seqdis, run, tmp_path):
    codes, data = tmp_path / "codes.npz", tmp_path / "data.npz"
    seqdis("encode", run, "--out", codes)
    seqdis("data", "export", "reaching", "--out", data)
    assert "--labels" in seqdis("score", codes, status=2)
    scored, evaluated = seqdis("score", codes, "--labels", data), seqdis("evaluate", run)
    for name in "mig", "mig_binned", "sap":
        assert scored[name] == scored["metrics"][name] == pytest.approx(evaluated["metrics"][name])


def test_score_takes_policies_and_refuses_other_files(seqdis, tmp_path):
    path = tmp_path / "codes.npz"
    np.savez(path, policy=[1, 1, 0, 1], labels=["a", "a", "b", "b"])
    assert seqdis("score", path)["policy_accuracy"] == 0.75
    np.savez(path, mean=np.array([{}]), labels=[0])
    assert "pickles are never opened" in seqdis("score", path, status=2)
    path.write_text("mean,labels")
    assert "is not an .npz file" in seqdis("score", path, status=2)


def test_reconstruct_writes_what_python_returns(seqdis, run, tmp_path):
    seqdis("reconstruct", run, "--out", tmp_path / "x.npz")
    assert np.array_equal(np.load(tmp_path / "x.npz")["x"], load(run).reconstruct())


def test_traverse_writes_tables_and_pictures(seqdis, run, tmp_path):
    said = seqdis("traverse", run, "--from", 3, "--points", 4, "--out", tmp_path / "t.csv")
    with (tmp_path / "t.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert said["sequence"] == "3"
    assert [int(row["latent"]) for row in rows] == np.repeat(said["latents"], 4 * 10).tolist()
    seqdis("traverse", run, "--points", 2, "--out", tmp_path / "t.png")
    assert np.asarray(Image.open(tmp_path / "t.png")).std() > 0
    assert "2 to 64" in seqdis(
        "traverse", run, "--points", 1, "--out", tmp_path / "u.png", status=2
    )


def test_sweep_splits_a_grid_outside_brackets(seqdis, tmp_path):
    options = "--seeds", 1, "--steps", 2, "--jobs", 1, "--data", "reaching", "--out", tmp_path
    said = seqdis("sweep", "favae", "--grid", "model.rungs=[2,1],3", *options)
    assert [len(run["metrics"]["kl_by_rung"]) for run in said["runs"]] == [2, 1]
    assert said["files"] == [str(tmp_path / "report.html")]
    assert said["best"] in [run["run"] for run in said["runs"]]
