"""TLS that reaches the servers which a browser reaches."""

import os
import ssl
import sys

import certifi

from sitemapper.config.options import Options
from sitemapper.errors import SitemapperError

_LEGACY_SERVER_CONNECT = 0x4  # ssl.OP_LEGACY_SERVER_CONNECT, from Python 3.12 on.


def tls_context(options: Options) -> ssl.SSLContext:
    """Trusts the system's certificates, certifi's, and those in SSL_CERT_FILE.

    Python's default context refuses older cipher suites and, from 3.13 on, many a private CA.
    """
    context = _with_system_trust()
    context.options |= _LEGACY_SERVER_CONNECT
    context.set_alpn_protocols(["http/1.1"])
    context.set_ciphers(options.tls_ciphers)
    if options.tls_min_version:
        context.minimum_version = options.tls_min_version
    if options.tls_max_version:
        context.maximum_version = options.tls_max_version
    if not options.verify_certificates:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        return context
    context.load_verify_locations(certifi.where())
    own = os.environ.get("SSL_CERT_FILE")
    if own:
        try:
            context.load_verify_locations(own)
        except OSError:
            raise SitemapperError(f"SSL_CERT_FILE: {own} is no file of PEM certificates.") from None
    return context


def _with_system_trust() -> ssl.SSLContext:
    if sys.platform == "darwin" or sys.platform == "win32":
        import truststore

        context: ssl.SSLContext = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # Here truststore would read the same files, but again for each connection.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.set_default_verify_paths()
    return context
