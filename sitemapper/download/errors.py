"""The HTTP client's exceptions, as the causes that a record names."""

import os
import ssl

import aiohttp

from sitemapper.web.failures import Code, FetchError
from sitemapper.web.text import collapse, without_passwords

PROXY_LOGIN = "the proxy refused its user name or password (407)"


def explain(error: Exception, *, in_body: bool) -> FetchError:
    if isinstance(error, FetchError):
        return error
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        cause = getattr(error.certificate_error, "verify_message", None) or "not valid"
        return FetchError(
            Code.TLS,
            f"the certificate of {error.host} is refused ({cause.rstrip('.')}); "
            "DOWNLOAD_VERIFY_CERTIFICATES=False accepts it",
            final=True,
        )
    if isinstance(error, aiohttp.ClientSSLError):
        return FetchError(Code.TLS, f"the handshake with {error.host} failed: {_cause(error)}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        cause = PROXY_LOGIN if error.status == 407 else f"the proxy answered {error.status}"
        return FetchError(Code.CONNECTION, cause, final=error.status == 407)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return FetchError(Code.CONNECTION, f"cannot reach the proxy: {_cause(error)}")
    if in_body:
        return FetchError(Code.BODY, "the body broke off before its end")
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return FetchError(Code.CONNECTION, "the server closed the connection without an answer")
    if isinstance(error, aiohttp.ClientResponseError):
        return FetchError(Code.HTTP, f"not a valid response: {collapse(error.message)[:100]}")
    return FetchError(Code.CONNECTION, _cause(error), final=isinstance(error, ValueError))


def _cause(error: Exception) -> str:
    inner = getattr(error, "os_error", error)
    if isinstance(inner, ssl.SSLError):
        return str(inner.reason or inner).lower().replace("_", " ")
    if isinstance(inner, OSError) and inner.errno:
        return os.strerror(inner.errno).lower()
    return without_passwords(str(inner)) or type(inner).__name__
