"""The recipes that send news, with the real mailers and servers of our own."""

import json
import re
import socketserver
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from support.cli import ROOT, need
from support.server import html

RECIPES = (ROOT / "docs/recipes.md").read_text("utf-8")
BY_MAIL, LAST_LINE_FOR_APPRISE = re.findall(r"```bash\n(.*?)```", RECIPES, re.DOTALL)


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 here\r\n")
        while (command := self.rfile.readline()[:4].upper()) not in (b"", b"QUIT"):
            if command == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                self.server.messages.append(b"".join(iter(self.rfile.readline, b".\r\n")).decode())
            self.wfile.write(b"250 ok\r\n")
        self.wfile.write(b"221 bye\r\n")


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.messages.append(json.loads(body)["message"])
        self.send_response(200)
        self.end_headers()


@contextmanager
def inbox(handler):
    with socketserver.TCPServer(("127.0.0.1", 0), handler) as server:
        server.messages = []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server.messages, f"127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def test_a_message_comes_when_a_price_moves_and_only_then(project, site):
    mailer, bash = need("s-nail"), need("bash")
    need("apprise", "pip install apprise")

    def night(price, script):
        data = json.dumps({"@type": "Product", "offers": {"price": price}})
        site["/"] = html(head=f'<script type="application/ld+json">{data}</script>')
        project.crawl(site, site="shops", SITEMAPPER_EXTRAS="product")
        commands = f'sitemapper() {{ python -m sitemapper "$@"; }}; mail() {{ {mailer} "$@"; }}'
        project.run(f"{commands}\n{script}", program=[bash, "-c"])

    with inbox(Smtp) as (mails, smtp), inbox(Webhook) as (posts, hook):
        settings = f"set v15-compat mta=smtp://{smtp} smtp-auth=none from=me@example.com sendwait"
        project.write("mailrc", settings)
        project.env["MAILRC"] = str(project.folder / "mailrc")
        both = BY_MAIL + LAST_LINE_FOR_APPRISE.replace("hooks.example.com", hook)
        night("5", both)
        assert mails == posts == []
        night("6", both)
    assert ['product.price: "5" -> "6"' in message for message in mails + posts] == [True, True]
