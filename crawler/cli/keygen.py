"""`sitewalk keygen`."""

import json
import os
import shlex
from pathlib import Path

import click

from crawler.cli.options import command
from crawler.errors import BadUsage, CommandError
from crawler.terminal import say


@command("keygen -o bot.pem > jwks.json")
@click.option(
    "-o",
    "--output",
    required=True,
    type=lambda text: Path(os.path.expanduser(text)),
    metavar="FILE",
    shell_complete=click.Path().shell_complete,
    help="A new file for the private key.",
)
@click.option("--dir", hidden=True, expose_value=False)  # which a script may pass to every command
def keygen(output: Path) -> None:
    """Write an Ed25519 key for `crawl --sign-key`, and print the JWKS to publish."""
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    from crawler.worker import signing_keys

    if str(output) == "-":
        raise BadUsage("A private key is not for stdout; give -o the name of a new file.")
    key = Ed25519PrivateKey.generate()
    _write_secret(output, signing_keys.as_pem(key))
    print(json.dumps({"keys": [signing_keys.public_jwk(key)]}))
    say(
        f"Wrote the private key to {output}. Publish the JWKS at "
        "https://HOST/.well-known/http-message-signatures-directory, "
        f"and crawl with --sign-key {shlex.quote(str(output))} --sign-agent https://HOST."
    )


def _write_secret(path: Path, content: bytes) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise CommandError(f"{path} exists, and a key is never overwritten; give -o the name of a new file.") from None
    except OSError as error:
        raise CommandError(f"Cannot create {path} ({error.strerror}); give -o a file in a writable folder.") from None
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        path.unlink()  # half a key would stand in the way of the next try
        raise
