"""The HTTP client's exceptions, as the causes that a record names."""

import errno
import os
import socket
import ssl

import aiohttp

from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.text import collapse, without_passwords

_BY_ERRNO = {
    errno.EMFILE: Cause.NO_HANDLES,
    errno.ENFILE: Cause.NO_HANDLES,
    errno.ENOMEM: Cause.NO_MEMORY,
    errno.ENOBUFS: Cause.NO_MEMORY,
    errno.ENETDOWN: Cause.NO_NETWORK,
    errno.ENETUNREACH: Cause.NO_NETWORK,
    errno.EADDRNOTAVAIL: Cause.NO_NETWORK,
}
# "Try again" says that no name server has answered, and not that the name does not exist.
_BY_LOOKUP_ERROR = {socket.EAI_AGAIN: Cause.NO_NETWORK, socket.EAI_MEMORY: Cause.NO_MEMORY}

# OpenSSL's codes for what every browser refuses too: a certificate that is not yet valid, has
# expired, is self-signed, or is for another name or address.
_BAD_CERTIFICATE = (9, 10, 18, 62, 64)
_UNKNOWN_ISSUER = (2, 19, 20, 21)
_NO_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "PACKET_LENGTH_TOO_LONG")


def explain(error: Exception, *, in_body: bool) -> FetchError:
    if isinstance(error, FetchError):
        return error
    if isinstance(error, MemoryError):
        return FetchError(Code.BODY, "out of memory", cause=Cause.NO_MEMORY)
    if isinstance(error, OSError) and not isinstance(error, ssl.SSLError):
        ours = _BY_ERRNO.get(getattr(error, "errno", None) or 0)
        if ours:
            return FetchError(Code.CONNECTION, _reason(error), cause=ours)
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return _refused_certificate(error)
    if isinstance(error, aiohttp.ClientSSLError):
        return _failed_handshake(error)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return proxy_answered(error.status)
    if isinstance(error, aiohttp.ClientProxyConnectionError):
        return no_proxy(_reason(error))
    if in_body:
        return FetchError(Code.BODY, "the body broke off before its end")
    if isinstance(error, aiohttp.ServerDisconnectedError):
        return FetchError(Code.CONNECTION, "the server closed the connection without an answer")
    if isinstance(error, aiohttp.ClientResponseError):
        detail = f"not a valid response: {collapse(error.message)[:100]}"
        return FetchError(Code.HTTP, detail, cause=Cause.UNREADABLE)
    return FetchError(Code.CONNECTION, _reason(error), final=isinstance(error, ValueError))


def failed_lookup(host: str, error: Exception) -> FetchError:
    if isinstance(error, socket.gaierror):
        cause = _BY_LOOKUP_ERROR.get(error.errno or 0)
        return FetchError(Code.DNS, f"{host}: {error.strerror}", cause=cause)
    if isinstance(error, OSError):
        cause = _BY_ERRNO.get(error.errno or 0, Cause.NO_NETWORK)
        return FetchError(Code.DNS, f"{host}: {error.strerror}", cause=cause)
    if isinstance(error, RuntimeError):
        return FetchError(Code.DNS, f"{host}: {error}", cause=Cause.NO_MEMORY)  # No new thread.
    return FetchError(Code.DNS, f"{host}: not a valid name")


def proxy_answered(status: int) -> FetchError:
    """With a 5xx, a proxy says that it got no answer from the host."""
    if status >= 500:
        return FetchError(Code.CONNECTION, f"the proxy answered {status}")
    detail = f"the proxy answered {status}"
    if status == 407:
        detail = "the proxy refused its user name or password (407)"
    return FetchError(Code.CONNECTION, detail, cause=Cause.PROXY, final=True)


def no_proxy(reason: str) -> FetchError:
    return FetchError(Code.CONNECTION, f"cannot reach the proxy: {reason}", cause=Cause.NO_NETWORK)


def _refused_certificate(error: aiohttp.ClientConnectorCertificateError) -> FetchError:
    code = getattr(error.certificate_error, "verify_code", None)
    why = (getattr(error.certificate_error, "verify_message", None) or "not valid").rstrip(".")
    advice = "DOWNLOAD_VERIFY_CERTIFICATES=False accepts it"
    if code in _UNKNOWN_ISSUER:
        advice = (
            "the server leaves out an intermediate certificate, or its CA is a private one. "
            f"SSL_CERT_FILE can name the issuer, and {advice}"
        )
    cause = Cause.TLS if code in _BAD_CERTIFICATE else Cause.TLS_UNSUPPORTED
    detail = f"the certificate of {error.host} is refused ({why}); {advice}"
    return FetchError(Code.TLS, detail, cause=cause, final=True)


def _failed_handshake(error: aiohttp.ClientSSLError) -> FetchError:
    if getattr(error.os_error, "reason", None) in _NO_TLS:
        detail = f"{error.host} does not speak TLS on port {error.port}; try http://"
        if error.port != 443:
            detail += f"{error.host}:{error.port}/"
        return FetchError(Code.TLS, detail, final=True)
    detail = f"the handshake with {error.host} failed: {_reason(error)}"
    return FetchError(Code.TLS, detail, cause=Cause.TLS_UNSUPPORTED)


def _reason(error: Exception) -> str:
    inner = getattr(error, "os_error", error)
    if isinstance(inner, ssl.SSLError):
        return str(inner.reason or inner).lower().replace("_", " ")
    if isinstance(inner, OSError) and inner.errno:
        return os.strerror(inner.errno).lower()
    if isinstance(inner, UnicodeError):
        return "a header or a login cannot be encoded"  # Its own text would quote the secret.
    return without_passwords(str(inner)) or type(inner).__name__
