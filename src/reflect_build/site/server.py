"""Serving a built site to this machine alone."""

import errno
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from reflect_build.records.problems import ReflectError, reason_of

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8000


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self) -> BytesIO | BinaryIO | None:
        # Another site could point its own name at this address, and read the transcripts.
        if self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN, f"Ask for this site as {LOOPBACK}")
        elif not self._is_in_the_site():
            self.send_error(HTTPStatus.NOT_FOUND)
        else:
            return super().send_head()
        return None

    def _is_in_the_site(self) -> bool:
        try:
            file = Path(self.translate_path(self.path))
            file = (file / "index.html" if file.is_dir() else file).resolve()
            parts = file.relative_to(self.directory).parts
            return file.is_file() and not any(part.startswith(".") for part in parts)
        except (OSError, ValueError, RuntimeError):
            return False

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # so that a reload shows a rebuild
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def handle_error(self, request: Any, client_address: Any) -> None:
        pass  # a browser that leaves a page hangs up on its downloads


@contextmanager
def serving(site: Path, port: int | None) -> Iterator[str]:
    """Yields the site's address. With no `port`, the usual one or else any that is free."""
    with _listen(site, port) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            yield f"http://{LOOPBACK}:{server.server_port}/"
        finally:
            server.shutdown()


def _listen(site: Path, port: int | None) -> _Server:
    handler = partial(_Handler, directory=str(site.resolve()))
    try:
        return _Server((LOOPBACK, USUAL_PORT if port is None else port), handler)
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return _listen(site, 0)
        cause = f"cannot serve on port {USUAL_PORT if port is None else port}: {reason_of(error)}"
        raise ReflectError(cause, "The site is built. Choose another --port.") from error
