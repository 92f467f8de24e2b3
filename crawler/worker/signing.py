"""Web Bot Auth: a signature on each request (RFC 9421), by which a firewall can tell who crawls."""

import os
from base64 import b64encode
from datetime import UTC, datetime
from types import SimpleNamespace

from crawler.process import clock
from storage.errors import StorageError, missing_extra

SIGNATURE_HEADERS = "signature", "signature-input", "signature-agent"
VALID_SECONDS = 300  # for a slow connection, and a clock that is a little behind
_NONCE_BYTES = 64


class Signer:
    def __init__(self, key_file: str, agent_url: str) -> None:
        """The libraries are imported only here, since most crawls do not sign."""
        try:
            from http_message_signatures import HTTPMessageSigner, algorithms
        except ImportError:
            raise StorageError(missing_extra("--sign-key", "http-message-signatures", "sign")) from None
        from crawler.worker import signing_keys

        self._key = signing_keys.read_key(key_file)
        self._key_id = signing_keys.public_jwk(self._key)["kid"]
        self._signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519)
        # Later drafts make it a dictionary, which Cloudflare refuses. They let a verifier accept this string.
        self._agent = f'"{agent_url}"'

    def header_lines(self, origin: str) -> list[str]:
        now, nonce = clock.wall(), b64encode(os.urandom(_NONCE_BYTES)).decode()
        return [f"{name}: {value}" for name, value in self.headers(origin, now, now + VALID_SECONDS, nonce).items()]

    def headers(self, origin: str, created: float, expires: float, nonce: str, label: str = "sig1") -> dict[str, str]:
        headers = {"Signature-Agent": self._agent}
        message = SimpleNamespace(method="GET", url=origin + "/", headers=headers)
        prepared = self._signer.prepare(
            message,
            key_id=self._key_id,
            created=datetime.fromtimestamp(created, UTC),
            expires=datetime.fromtimestamp(expires, UTC),
            nonce=nonce,
            label=label,
            tag="web-bot-auth",
            covered_component_ids=("@authority", "signature-agent"),
        )
        self._signer.apply(message, prepared, self._key.sign(prepared.signature_base))
        return headers
