"""A private certificate authority, and one certificate from it for the brokers' names."""

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

VALID_DAYS = 730
_UNUSED = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "encipher_only",
    "decipher_only",
)


@dataclass(frozen=True)
class Issued:
    """PEM. The authority's own key is not kept, so it can never sign anything else."""

    authority: bytes
    certificate: bytes
    key: bytes


def issue(names: Iterable[str]) -> Issued:
    signer, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    now = datetime.now(UTC)

    def named(text: str) -> x509.Name:
        return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])

    def certificate(subject: str, holder: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> bytes:
        builder = x509.CertificateBuilder(
            issuer_name=named("reviewmesh authority"),
            subject_name=named(subject),
            public_key=holder.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=(now - timedelta(hours=1)).replace(tzinfo=None),
            not_valid_after=(now + timedelta(days=VALID_DAYS)).replace(tzinfo=None),
        )
        own = x509.SubjectKeyIdentifier.from_public_key(holder.public_key())
        for each in (*extensions, own, x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())):
            builder = builder.add_extension(each, critical=isinstance(each, x509.BasicConstraints | x509.KeyUsage))
        return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    signs_certificates = x509.KeyUsage(**dict.fromkeys(_UNUSED, False), key_cert_sign=True, crl_sign=True)
    # Brokers are each other's clients in a cluster.
    uses = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
    return Issued(
        authority=certificate(
            "reviewmesh authority", signer, x509.BasicConstraints(ca=True, path_length=0), signs_certificates
        ),
        certificate=certificate(
            "reviewmesh broker", key, x509.SubjectAlternativeName(map(_name, dict.fromkeys(names))), uses
        ),
        key=key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ),
    )


def _name(text: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(text))
    except ValueError:
        return x509.DNSName(text)
