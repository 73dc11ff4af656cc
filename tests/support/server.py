"""A website on loopback that keeps a log. It also acts as a proxy for the URLs added whole."""

import hashlib
import ssl
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    type: str | None = "text/html"
    headers: dict = field(default_factory=dict)
    wait: float = 0
    chunks: object = None
    """An iterable of bytes, sent in place of the body."""
    drop: bool = False
    raw: bytes | None = None
    """Sent in place of the whole response, after which the connection is closed."""


@dataclass
class Hit:
    method: str
    path: str
    headers: object
    began: float
    ended: float | None = None
    status: int | None = None
    sent: int = 0
    body: bytes = b""


def html(*links, title="Page", body="", head=""):
    anchors = "".join(f'<a href="{link}">to {link}</a> ' for link in links)
    return f"<!doctype html><title>{title}</title>{head}<body>{body} {anchors}"


def redirect(to, status=301, **headers):
    return Reply(status=status, headers={"Location": to, **headers})


def in_turn(*replies):
    """Gives each reply once, and the last from then on."""
    left = list(replies)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


class Site:
    """`site[path]` is a Reply, a body, or a function from the Hit to either."""

    def __init__(self, certificate=None, ciphers=None):
        self.routes = {}
        self.fallback = Reply("not found", 404)
        self.etags = False
        self.log = []
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            if ciphers:
                context.maximum_version = ssl.TLSVersion.TLSv1_2
                context.set_ciphers(ciphers)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.host = f"127.0.0.1:{self._server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    def __setitem__(self, path, reply):
        self.routes[path] = reply

    def __delitem__(self, path):
        del self.routes[path]

    def page(self, path, *links, title=None, body=None, head=""):
        self[path] = html(*links, title=title or path, body=body or f"Text of {path}", head=head)

    def tree(self, pages, width=4, wait=0):
        """/ and /1 to /N-1, each page linking to its children and home."""
        for n in range(pages):
            children = [f"/{c}" for c in range(n * width + 1, min(pages, (n + 1) * width + 1))]
            self[f"/{n or ''}"] = Reply(html(*children, "/", title=n, body=n), wait=wait)

    def robots(self, *lines):
        self["/robots.txt"] = Reply("\n".join(lines), type="text/plain")

    def sitemap(self, *paths, at="/sitemap.xml", lastmod=""):
        date = lastmod and f"<lastmod>{lastmod}</lastmod>"
        entries = "".join(f"<url><loc>{self.url}{path}</loc>{date}</url>" for path in paths)
        namespace = "http://www.sitemaps.org/schemas/sitemap/0.9"
        self[at] = Reply(f'<urlset xmlns="{namespace}">{entries}</urlset>', type="text/xml")

    @property
    def paths(self):
        """Those requested, in order, except robots.txt."""
        return [hit.path for hit in self.log if not hit.path.endswith("/robots.txt")]

    def hits(self, path):
        return [hit for hit in self.log if hit.path == path]

    def gaps(self):
        """From the end of each response to the next request."""
        return [b.began - (a.ended or a.began) for a, b in pairwise(self.log)]

    def wait_for(self, requests):
        wait_until(lambda: len(self.log) >= requests)

    def reply_to(self, hit):
        reply = self.routes.get(hit.path, self.fallback)
        reply = reply(hit) if callable(reply) else reply
        return reply if isinstance(reply, Reply) else Reply(reply)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)
    return result


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        hit = Hit(self.command, self.requestline.split()[1], self.headers, time.time())
        hit.body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        site.log.append(hit)
        reply = site.reply_to(hit)
        time.sleep(reply.wait)
        # Taken before the last write, so that a busy test machine cannot shorten a gap.
        hit.ended = time.time()
        self.close_connection |= reply.drop or reply.chunks is not None
        if reply.raw is not None:
            self.close_connection = True
            self.wfile.write(reply.raw)
        elif not reply.drop:
            with suppress(OSError):
                self._send(hit, reply, site.etags)

    do_POST = do_HEAD = do_CONNECT = do_GET

    def _send(self, hit, reply, etags):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        hit.status, headers = reply.status, {"Content-Type": reply.type}
        if etags and reply.status == 200:
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
            if self.headers["If-None-Match"] == headers["ETag"]:
                hit.status, body = 304, b""
        if reply.chunks is None:
            headers["Content-Length"] = len(body)
        self.send_response(hit.status)
        for name, value in (headers | reply.headers).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        for chunk in [body] if reply.chunks is None else reply.chunks:
            self.wfile.write(chunk)
            hit.sent += len(chunk)

    def log_message(self, *args):
        pass
