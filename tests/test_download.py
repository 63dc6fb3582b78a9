"""The one request that needs no consent says no more than docs/privacy.md promises."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from reflect_build.llm.embedder import MODEL

pytestmark = pytest.mark.slow

FETCH = "from reflect_build.llm.embedder import *; Embedder(offline=False, announce=print)._fetch()"


def test_only_the_models_files_are_asked_for_with_no_token_or_agents_name(home):
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append((self.path, str(self.headers).lower()))
            self.send_response(200)
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{len(self.path)}"')
            self.send_header("Content-Length", "2")
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(home / "hub"),
            "HF_TOKEN": "made-up",
            "NO_PROXY": "127.0.0.1",
            "AI_AGENT": "quill",
        }
        done = subprocess.run([sys.executable, "-c", FETCH], env=environment, capture_output=True)
        hub.shutdown()
    assert done.stdout.startswith(b"Downloading"), done.stderr
    assert len({path for path, _ in asked}) == 2
    assert all(path.startswith(f"/{MODEL}/") for path, _ in asked)
    assert [sent for _, sent in asked if "made-up" in sent or "agent/" in sent] == []
