"""Why a request gave no page."""

from enum import StrEnum

from sitemapper.web.text import printable

PRIVATE_ADDRESS = "a private address, which a crawl of a public site never contacts"


class Code(StrEnum):
    """The first word of a record's `error`."""

    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    TIMEOUT = "timeout"
    BODY = "body"
    TOO_LARGE = "too_large"
    HTTP = "http"
    REDIRECT = "redirect"
    RENDER = "render"


class Owner(StrEnum):
    """Whose fault a failure is."""

    LINK = "link"
    """The link is `broken`."""
    UNKNOWN = "unknown"
    """The link is `blocked`, and may well work in a browser."""
    PAGE = "page"
    """The link works. The page behind it is half drawn, and has a finding of its own."""
    US = "us"
    """It is no finding about the site, and the run is not complete."""


class Cause(StrEnum):
    """What went wrong, as far as it decides the owner. Each `Code` is a cause too."""

    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    TIMEOUT = "timeout"
    BODY = "body"
    TOO_LARGE = "too_large"
    HTTP = "http"
    REDIRECT = "redirect"
    RENDER = "render"
    SCRIPT = "script"
    """In the browser, a script or a request of the page's failed, and left it half drawn."""
    HELD_BACK = "held_back"
    """The page is half drawn for want of something that the crawl does not do."""
    PRIVATE_ADDRESS = "private_address"
    CHALLENGE = "challenge"
    """A firewall answered in place of the site, to keep robots out."""
    UNCONFIRMED = "unconfirmed"
    """Another site's URL worked last time, so it may be down for a moment only."""
    DOWN = "down"
    """Such a URL has failed in a later run too."""
    UNREADABLE = "unreadable"
    """An answer came that we cannot make sense of."""
    TLS_UNSUPPORTED = "tls_unsupported"
    """A handshake or an issuer that a browser may accept, and we cannot."""
    PROXY = "proxy"
    """The proxy refuses the request, or is of a kind that we cannot use."""
    NO_NETWORK = "no_network"
    """There is no route, no name server or no proxy to ask."""
    UNREACHABLE = "unreachable"
    """The same for this host alone, as for one that has only IPv6."""
    NO_HANDLES = "no_handles"
    NO_MEMORY = "no_memory"
    EXCEPTION = "exception"
    """Our code or the user's raised one."""

    @property
    def owner(self) -> Owner:
        return _OWNERS.get(self, Owner.LINK)

    @property
    def is_silence(self) -> bool:
        """Whether no answer came at all, as in an outage of the network or the server."""
        return self in (Cause.DNS, Cause.CONNECTION, Cause.TIMEOUT, Cause.NO_NETWORK)


_OWNERS = {
    Cause.SCRIPT: Owner.PAGE,
    Cause.HELD_BACK: Owner.PAGE,
    Cause.PRIVATE_ADDRESS: Owner.UNKNOWN,
    Cause.CHALLENGE: Owner.UNKNOWN,
    Cause.UNCONFIRMED: Owner.UNKNOWN,
    Cause.UNREADABLE: Owner.UNKNOWN,
    Cause.TLS_UNSUPPORTED: Owner.UNKNOWN,
    Cause.PROXY: Owner.UNKNOWN,
    Cause.UNREACHABLE: Owner.UNKNOWN,
    Cause.NO_NETWORK: Owner.US,
    Cause.NO_HANDLES: Owner.US,
    Cause.NO_MEMORY: Owner.US,
    Cause.TOO_LARGE: Owner.US,
    Cause.RENDER: Owner.US,
    Cause.EXCEPTION: Owner.US,
}

BLOCKING_STATUSES = (401, 402, 403, 406, 426, 429, 999)
"""The server refused us, and says nothing of the page."""
OUTSIDE_BLOCKING_STATUSES = (400, 405, 412, 418, 451, 503)
"""Large sites turn robots away with these too. On the user's own site they are faults."""


class FetchError(Exception):
    """Its text is the record's `error`. `final` means that another try would end the same way."""

    def __init__(
        self,
        code: Code,
        detail: str,
        *,
        cause: Cause | None = None,
        final: bool = False,
        status: int | None = None,
    ) -> None:
        super().__init__(f"{code}: {printable(detail)[:500]}")
        self.code = code
        self.cause = cause or Cause(code)
        self.final = final or code in (Code.TOO_LARGE, Code.REDIRECT)
        self.status = status
