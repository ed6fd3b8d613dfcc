import json
import os
import sys
import warnings
from typing import NamedTuple
from unittest import mock

import pytest
import torch

from seqdis.cli.app import main
from seqdis.core import Registry
from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.dataset import open_dataset

# Test processes run side by side, and these models are too small to gain from threads.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")
    torch.manual_seed(0)


@pytest.fixture(scope="session", autouse=True)
def _no_trace_in_the_users_cache(tmp_path_factory):
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(tmp_path_factory.mktemp("cache"))):
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_section_of_a_report_fails():
    """A user gets a warning and the rest of the page, which no test should pass with."""

    def fail(section, error):
        pytest.fail(f"The section '{section}' could not be made: {error!r}")

    with mock.patch("seqdis.cli.report.page._warn_of_failure", fail):
        yield


@pytest.fixture(scope="session")
def installed():
    return Registry.installed()


@pytest.fixture
def read(installed):
    """Read a path with `data.*` options, as training would."""

    def run(path, **options):
        settings = {f"data.{key}": value for key, value in {"source": str(path), **options}.items()}
        return open_dataset(resolve_data(settings, installed), installed).sequences

    return run


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Run `seqdis …` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with (
            mock.patch.dict(os.environ),
            warnings.catch_warnings(),
            pytest.raises(SystemExit) as stop,
        ):
            main(list(map(str, arguments)))
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def seqdis_process():
    return [sys.executable, "-m", "seqdis.cli"]
