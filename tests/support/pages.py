"""Cited pages, served on loopback."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PRICING = "<h1>Acme pricing</h1><p>The team plan of Acme costs <b>$59</b> a month, and has 10 seats.</p>"


@contextlib.contextmanager
def site(answer):
    """`answer` takes the handler, and gives a status and a body. Yields the address and the requests."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            seen.append(self)
            status, body = answer(self)
            with contextlib.suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(body.encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", seen
        server.shutdown()
