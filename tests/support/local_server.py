"""Stand-ins for the servers that list their models, on ports that the system chooses."""

import json
import threading
from contextlib import contextmanager
from http.server import ThreadingHTTPServer

from tests.support.model import _Handler


class _Listing(_Handler):
    def do_GET(self):
        self.server.model.keys.add(self.headers["Authorization"])
        page = self.server.pages.get(self.path)
        self._send(
            404 if page is None else 200, {}, page if type(page) is str else json.dumps(page)
        )


@contextmanager
def serving(model, pages):
    """Yield the address of a server that has `pages` by their paths, and replies as `model`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Listing) as server:
        server.model, server.pages = model, pages
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def listing(*names):
    return {"/v1/models": {"object": "list", "data": [{"id": name} for name in names]}}
