"""The certificates against which a server's chain is verified, where it needs some that the server did not send."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

# Where Linux distributions keep their roots. pycurl does not tell which file libcurl has chosen.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def system_roots() -> str | None:
    return next((path for path in _SYSTEM_BUNDLES if Path(path).exists()), None)


@lru_cache(maxsize=8)
def roots_with(issuers: tuple[bytes, ...], ca_file: str | None) -> bytes | None:
    """In PEM, or None if no issuer leads to a root. libcurl has no way to take certificates without trusting them."""
    from crawler.web import certificates

    for path in [ca_file] if ca_file else _SYSTEM_BUNDLES:
        with suppress(OSError):
            roots = Path(path).read_bytes()
            signed = certificates.signed_by_roots(list(issuers), roots)
            return roots + b"\n" + signed if signed else None
    return None
