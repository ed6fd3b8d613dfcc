import pytest
import threshold

from seqdis.core import Registry, train


@pytest.fixture(autouse=True)
def _own_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def fit(installed, monkeypatch, tmp_path):
    """Train the threshold model with `data.*` options. Commands can load its runs too."""
    kinds = ("reader", "writer", "dataset")
    others = [component for kind in kinds for component in installed.of_kind(kind)]
    registry = Registry([*others, *threshold.COMPONENTS])
    monkeypatch.setattr(Registry, "installed", lambda: registry)

    def run(data, out="run", seed=0, resume=False, **options):
        settings = {f"data.{key}": value for key, value in options.items()}
        folder = tmp_path / out
        return train(
            "threshold", data=data, out=folder, seed=seed, resume=resume, settings=settings
        )

    return run
