import shutil
from types import SimpleNamespace

import av
import numpy as np
import pytest
from report.stairs import HOSTILE, RISES, planted_path, stairs_registry, write_study

from seqdis.cli.conclusion import conclude
from seqdis.core import Registry, train
from seqdis.core.sweep import sweep


def concluded(preset, folder, **options):
    run = train(preset, out=folder / "run", registry=stairs_registry(), **options)
    _, files = conclude(run)
    return SimpleNamespace(run=run, file=files[-1], page=files[-1].read_text(encoding="utf-8"))


@pytest.fixture
def with_stairs(monkeypatch):
    """Let the commands find the plugin."""
    monkeypatch.setattr(Registry, "installed", stairs_registry)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Open a page, at phone width. At the end nothing may have erred, popped up or been fetched."""
    context = browser.new_context(offline=True)
    page, faults, opened = context.new_page(), [], set()

    def open_file(file, motion="reduce", width=360):
        opened.add(file.as_uri())

        def requested(request):
            if request.url not in opened and not request.url.startswith(("data:", "blob:")):
                faults.append(request.url)

        page.on("request", requested)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.set_viewport_size({"width": width, "height": 740})
        page.emulate_media(reduced_motion=motion)
        page.goto(file.as_uri())
        page.wait_for_selector("main:not([aria-busy])")
        return page

    yield open_file
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """Three labelled recordings, in which an id and a label are markup."""
    folder, random = tmp_path_factory.mktemp("table"), np.random.default_rng(0)
    paths = {name: planted_path(random, 60, (14, 8, 4)) for name in (HOSTILE, "b", "c")}
    source = write_study(folder / "study.csv", paths, labels=("rest", HOSTILE, "down"))
    return SimpleNamespace(paths=paths, **vars(concluded("stairs", folder, data=source)))


@pytest.fixture(scope="session")
def video(tmp_path_factory):
    """Plain frames, whose brightness follows one policy."""
    clips = 100 + np.arange(30)[:, None] + RISES[np.arange(30) % 3, None] * np.arange(8)
    frames = np.broadcast_to(clips[..., None, None], (30, 8, 10, 14)).astype(np.uint8)
    return concluded("stairs", tmp_path_factory.mktemp("video"), data=frames)


@pytest.fixture(scope="session")
def factors(tmp_path_factory):
    return concluded("favae", tmp_path_factory.mktemp("factors"), data="reaching", steps=60)


@pytest.fixture(scope="session")
def poses(tmp_path_factory):
    """A DeepLabCut table with lost points, and its video, in which frame n has the grey n."""
    folder, random = tmp_path_factory.mktemp("poses"), np.random.default_rng(0)
    frames, parts = 240, ("nose", "ear", "tail")
    centre = 100 + 100j + 30 * np.exp(1j * np.arange(frames) / 20)
    body = np.array([12, 5 + 5j, -12]) + random.normal(0, 0.5, (frames, 3))
    points = centre[:, None] + body * 1j * np.exp(1j * np.arange(frames) / 20)[:, None]
    cells = np.stack([points.real, points.imag, random.random((frames, 3)) > 0.05], -1)
    heading = [["scorer", *["net"] * 9], ["bodyparts", *np.repeat(parts, 3)]]
    heading.append(["coords", *["x", "y", "likelihood"] * 3])
    rows = [*heading, *([frame, *row.ravel()] for frame, row in enumerate(cells))]
    source = folder / "mouse1DLC_net.csv"
    source.write_text("\n".join(",".join(map(str, row)) for row in rows))
    (videos := folder / "videos").mkdir()
    (videos / "mouse10.mp4").write_text("Another animal's video.")
    with av.open(str(videos / "mouse1.mp4"), "w") as file:
        stream = file.add_stream("libx264rgb", 30, {"crf": "0", "g": "25"})
        stream.width, stream.height, stream.pix_fmt = 200, 200, "rgb24"
        for grey in range(frames):
            picture = av.VideoFrame.from_ndarray(np.full((200, 200, 3), grey, np.uint8))
            file.mux(stream.encode(picture))
        file.mux(stream.encode())
    options = {"data": source, "policies": 2, "steps": 2}
    return SimpleNamespace(videos=videos, **vars(concluded("pdvae", folder, **options)))


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    out, grid = tmp_path_factory.mktemp("sweep"), {"train.learning_rate": [0.001, 0.01]}
    return sweep("beta-vae", data="reaching", seeds=2, grid=grid, steps=5, out=out)
