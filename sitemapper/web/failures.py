"""Why a request gave no page."""

from enum import StrEnum

from sitemapper.web.text import printable

PRIVATE_ADDRESS = "a private address, which a crawl of a public site never contacts"


class Code(StrEnum):
    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    TIMEOUT = "timeout"
    BODY = "body"
    TOO_LARGE = "too_large"
    HTTP = "http"
    REDIRECT = "redirect"
    RENDER = "render"


class FetchError(Exception):
    """Its text is the record's `error`. `final` means that another try would end the same way."""

    def __init__(
        self, code: Code, detail: str, *, final: bool = False, status: int | None = None
    ) -> None:
        super().__init__(f"{code}: {printable(detail)[:500]}")
        self.code = code
        self.final = final or code in (Code.TOO_LARGE, Code.REDIRECT)
        self.status = status
