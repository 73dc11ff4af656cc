"""A private CA, with an intermediate one, and certificates for 127.0.0.1."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa

PEM = serialization.Encoding.PEM


class Authority:
    """As home-made ones do, it leaves out the key identifiers that strict checking wants."""

    def __init__(self, folder):
        self._folder = folder
        self._key = rsa.generate_private_key(65537, 2048)
        self._middle = self._issue("middle", "root", is_ca=True)
        self.root = folder / "root.pem"
        self.root.write_bytes(self._issue("root", "root", is_ca=True))

    def server(self, name, *, days=30, with_intermediate=True):
        """Returns the path of a file with the key and the chain."""
        key = self._key.private_bytes(
            PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        chain = self._issue(name, "middle", days=days) + self._middle * with_intermediate
        path = self._folder / f"{name}.pem"
        path.write_bytes(key + chain)
        return path

    def _issue(self, subject, issuer, *, is_ca=False, days=30):
        now = datetime.now(UTC)
        names = [x509.Name.from_rfc4514_string(f"CN={name}") for name in (issuer, subject)]
        dates = now - timedelta(days=60), now + timedelta(days=days)
        builder = x509.CertificateBuilder(
            *names, self._key.public_key(), x509.random_serial_number(), *dates
        )
        builder = builder.add_extension(x509.BasicConstraints(is_ca, None), critical=True)
        address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
        builder = builder.add_extension(address, critical=False)
        return builder.sign(self._key, hashes.SHA256()).public_bytes(PEM)
