"""A certificate authority of the tests' own."""

from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
LOCALHOST = x509.DNSName("localhost")
LOOPBACK = x509.IPAddress(ip_address("127.0.0.1"))


def _signed(name, key, issuer_key, extensions, days_left=1):
    now = datetime.now(UTC)
    named = [x509.Name.from_rfc4514_string(f"CN={text}") for text in ("authority", name)]
    dates = (now - timedelta(days=2), now + timedelta(days=days_left))
    builder = x509.CertificateBuilder(*named, key.public_key(), x509.random_serial_number(), *dates)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(PEM)


class Certificates:
    """`authority` has signed `certificate` for `names`. If `is_self_signed`, the two are the same."""

    def __init__(self, directory, names=(LOCALHOST,), is_self_signed=False, days_left=1):
        self.authority, self.certificate, self.key = (directory / name for name in ("ca.pem", "cert.pem", "key.pem"))
        root, leaf = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        may_sign = x509.BasicConstraints(True, None)
        named = [x509.SubjectAlternativeName(names)] if names else []
        if is_self_signed:
            self.certificate.write_bytes(_signed("authority", leaf, leaf, [may_sign, *named], days_left))
            self.authority.write_bytes(self.certificate.read_bytes())
        else:
            self.authority.write_bytes(_signed("authority", root, root, [may_sign]))
            self.certificate.write_bytes(_signed("localhost", leaf, root, named, days_left))
        self.key.write_bytes(leaf.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
