"""Generated sites: generated.py KIND SIZE LOG PORT ADDRESS... It logs ADDRESS BEGAN ENDED PATH."""

import asyncio
import random
import sys
import time
from collections.abc import Iterable
from contextlib import suppress

LATENCY, SLOW_LATENCY, SLOW_HOSTS = 0.05, 10, 10
PARAGRAPH = "<p>Some words about the product, as a shop has them on every page.</p>"
HEAVY_PAGES = {
    "100,000 attributes": lambda: f"<p {' '.join(f'a{n}=1' for n in range(100_000))}>Tea",
    "199,000 links": lambda: "".join(f"<a href=/x/{n}>Item {n}</a>" for n in range(199_000)),
    "4,000 nested headings": lambda: f"<h2><b>{'Tea ' * 250}" * 4_000,
    "2,000 nested headings": lambda: f"<h2><b>{'Tea ' * 250}" * 2_000,
}


def links(kind: str, size: int, number: int) -> Iterable[int]:
    if kind == "heavy":  # SIZE picks the page at /heavy. The others are a site without end.
        return range(number * 2 + 1, number * 2 + 3)
    if kind == "queue":  # The home page leads to SIZE hubs, and each of those to SIZE pages.
        return range(number * size + 1, (number + 1) * size + 1) if number <= size else [0]
    if kind == "hosts of small pages":
        return [0, number * 2 + 1, number * 2 + 2]
    children = range(number * 10 + 1, min(size, number * 10 + 11))
    others = random.Random(number).choices(range(size), k=30 - len(children))
    return [*range(20), *children, *others]


def page(kind: str, size: int, number: int, version: int) -> bytes:
    anchors = "".join(f'<li><a href="/p/{n}">Item {n}</a>' for n in links(kind, size, number))
    if kind == "dead menu":
        dead = "".join(f'<a href="/gone/{n}">Section {n}</a>' for n in range(20))
        anchors = f"{anchors}</ul><nav>{dead}</nav><ul>"
    name = f"Item {number}, version {version}"
    text = PARAGRAPH * (3 if kind == "hosts of small pages" else 60)
    return f"<!doctype html><title>{name}</title><h1>{name}</h1><ul>{anchors}</ul>{text}".encode()


def found(request: bytes, body: bytes, version: int) -> bytes:
    if f'"v{version}"'.encode() in request:
        return b"HTTP/1.1 304 Not Modified\r\n\r\n"
    head = f'Content-Type: text/html\r\nETag: "v{version}"\r\nContent-Length: {len(body)}'
    return f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n".encode() + body


async def main(kind: str, size: int, log_path: str, port: int, addresses: list[str]) -> None:
    runs = 0
    heavy = list(HEAVY_PAGES.values())[size]().encode() if kind == "heavy" else b""

    def answer(path: str, request: bytes) -> bytes:
        nonlocal runs
        if path == "/heavy":
            return found(request, heavy, version=0)
        if not path.startswith("/p/"):
            runs += 1
            return b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n"
        number = int(path[3:])
        version = runs if number % 100 == 99 else 0  # One page in a hundred changes between runs.
        return found(request, page(kind, size, number, version), version)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        address = writer.get_extra_info("sockname")[0]
        with suppress(asyncio.IncompleteReadError, OSError):
            while request := await reader.readuntil(b"\r\n\r\n"):
                began, path = time.time(), request.split(None, 2)[1].decode()
                if kind.startswith("hosts"):
                    await asyncio.sleep(
                        SLOW_LATENCY if address in addresses[:SLOW_HOSTS] else LATENCY
                    )
                writer.write(answer(path, request))
                print(address, began, time.time(), path, file=log)
        writer.close()

    with open(log_path, "w", buffering=1) as log:  # noqa: PTH123
        servers = [await asyncio.start_server(serve, address, port) for address in addresses]
        await servers[0].serve_forever()


if __name__ == "__main__":
    kind, size, log_path, port, *addresses = sys.argv[1:]
    asyncio.run(main(kind, int(size), log_path, int(port), addresses))
