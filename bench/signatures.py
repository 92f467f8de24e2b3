"""Checks sitewalk's signatures against the test vectors of the Web Bot Auth draft, and times them.

    python -m bench.signatures web-bot-auth/packages/web-bot-auth/test/test_data/web_bot_auth_architecture_v*.json

The files are in https://github.com/cloudflare/web-bot-auth (Apache-2.0).
"""

import json
import sys
import tempfile
import time
from base64 import urlsafe_b64decode
from pathlib import Path
from typing import Any

import click
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from crawler.web.urls import origin_of
from crawler.worker.signing import Signer
from crawler.worker.signing_keys import as_pem

TIMED = 2000


def _signer(vector: dict[str, Any]) -> Signer:
    with tempfile.NamedTemporaryFile() as file:
        file.write(as_pem(Ed25519PrivateKey.from_private_bytes(urlsafe_b64decode(vector["key"]["d"] + "="))))
        file.flush()
        return Signer(file.name, vector["signature_agent"].strip('"'))


def _other_form(vector: dict[str, Any]) -> str | None:
    if vector["key"].get("crv") != "Ed25519":
        return "not Ed25519"
    if "signature_agent" not in vector:
        return "no Signature-Agent"
    return None if vector["signature_agent"].startswith('"') else "Signature-Agent as a dictionary"


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(files: tuple[Path, ...]) -> None:
    matches = []
    for file in files:
        for number, vector in enumerate(json.loads(file.read_text()), 1):
            if form := _other_form(vector):
                print(f"{file.name} {number}: left out, as a form that sitewalk does not send ({form})")
                continue
            signer, origin = _signer(vector), origin_of(vector["target_url"]).text
            times = vector["created_ms"] / 1000, vector["expires_ms"] / 1000
            headers = signer.headers(origin, *times, vector["nonce"], vector["label"])
            matches.append(all(vector[name.lower().replace("-", "_")] == value for name, value in headers.items()))
            print(f"{file.name} {number}: {'the same three headers' if matches[-1] else f'DIFFERS: {headers}'}")
    if matches:
        began = time.process_time()
        for _ in range(TIMED):
            signer.header_lines(origin)
        print(f"{(time.process_time() - began) / TIMED * 1000:.2f} ms of CPU for a signature")
    sys.exit(not (matches and all(matches)))


if __name__ == "__main__":
    main()
