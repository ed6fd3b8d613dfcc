import pytest

from seqdis.core.config.resolve import resolve_data
from seqdis.core.reading.dataset import open_dataset


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def read(installed):
    """Read a path with `data.*` options, as training would."""

    def run(path, **options):
        settings = {f"data.{key}": value for key, value in {"source": str(path), **options}.items()}
        return open_dataset(resolve_data(settings, installed), installed).sequences

    return run


@pytest.fixture
def read_text(read, tmp_path):
    def run(content, name="mine.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, **options)

    return run
