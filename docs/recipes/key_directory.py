"""Writes key-directory.conf, with which nginx serves a signed key directory. Usage: key_directory.py KEY_FILE HOST"""

import json
import sys
from base64 import urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from types import SimpleNamespace

from cryptography.hazmat.primitives.serialization import load_pem_private_key
from http_message_signatures import HTTPMessageSigner, algorithms

PATH = "/.well-known/http-message-signatures-directory"
VALID = timedelta(days=7)


def base64url(octets):
    return urlsafe_b64encode(octets).decode().rstrip("=")


def main(key_file, host):
    key = load_pem_private_key(Path(key_file).read_bytes(), password=None)
    jwk = {"crv": "Ed25519", "kty": "OKP", "x": base64url(key.public_key().public_bytes_raw())}
    jwk["kid"] = base64url(sha256(json.dumps(jwk, separators=(",", ":")).encode()).digest())

    request = SimpleNamespace(method="GET", url=f"https://{host}{PATH}", headers={})
    response = SimpleNamespace(status_code=200, request=request, headers={})
    signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519)
    prepared = signer.prepare(
        response,
        key_id=jwk["kid"],
        expires=datetime.now(UTC) + VALID,
        label="sig1",
        tag="http-message-signatures-directory",
        covered_component_ids=['"@authority";req'],
    )
    signer.apply(response, prepared, key.sign(prepared.signature_base))

    lines = [
        "default_type application/http-message-signatures-directory+json;",
        *(f"add_header {name} '{value}';" for name, value in response.headers.items()),
        f"return 200 '{json.dumps({'keys': [jwk]})}';",
    ]
    Path("key-directory.conf").write_text(f"location = {PATH} {{\n" + "".join(f"    {it}\n" for it in lines) + "}\n")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
