"""Playwright cannot drive an installed Firefox, so a page of our own works through the report."""

import json
import shutil
import subprocess
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from queue import Queue
from threading import Thread

import numpy as np
import pytest

FIREFOX = shutil.which("firefox") or shutil.which("firefox-esr")


def seen_by_firefox(folder):
    posted = Queue()

    class Handler(SimpleHTTPRequestHandler):
        def do_POST(self):
            posted.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/reader.html"
        with subprocess.Popen([FIREFOX, "--headless", "--profile", folder, address]) as browser:
            try:
                return posted.get(timeout=120)
            finally:
                browser.terminate()
                server.shutdown()


@pytest.mark.skipif(not FIREFOX, reason="needs firefox on PATH")
def test_a_reader_can_navigate_mark_save_and_reload(table, tmp_path):
    shutil.copy(table.file, tmp_path / "report.html")
    shutil.copy(Path(__file__).with_name("reader.html"), tmp_path)
    seen, path = seen_by_firefox(tmp_path), table.paths["b"]
    assert seen.get("error") is None
    first, stop = np.flatnonzero(np.diff(path))[:2] + 1
    assert seen["told"].startswith(f"b at {first}\nPolicy {path[first]} ")
    assert seen["examples"].splitlines()[1:] == [f"b,{first},{stop - 1},brief"]
    assert "<svg" in seen["svg"] and seen["png"][1:4] == "PNG"
    assert seen["reloaded"] in (seen["first"], seen["chosen"])
