"""The Ed25519 key that signs requests: its file, and its public half as a JSON Web Key."""

import json
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from storage.errors import StorageError

MAX_FILE_BYTES = 2**16


def as_pem(key: Ed25519PrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def read_key(path: str) -> Ed25519PrivateKey:
    try:
        with open(path, "rb") as file:
            key = serialization.load_pem_private_key(file.read(MAX_FILE_BYTES), password=None)
    except OSError as error:
        raise StorageError(
            f"Cannot read the key in {path} ({error.strerror}); restore it, or see --sign-key."
        ) from None
    except TypeError:
        raise StorageError(
            f"The key in {path} has a passphrase; give --sign-key a copy without one, as `openssl pkey` writes it."
        ) from None
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise StorageError(
            f"{path} holds no private Ed25519 key in PEM; give --sign-key a file that `sitewalk keygen` has written."
        )
    return key


def public_jwk(key: Ed25519PrivateKey) -> dict[str, str]:
    """Its kid is its thumbprint (RFC 7638, RFC 8037 appendix A.3), by which a signature names it."""
    members = {"crv": "Ed25519", "kty": "OKP", "x": _base64url(key.public_key().public_bytes_raw())}
    return members | {"kid": _base64url(sha256(json.dumps(members, separators=(",", ":")).encode()).digest())}


def _base64url(octets: bytes) -> str:
    return urlsafe_b64encode(octets).decode().rstrip("=")
