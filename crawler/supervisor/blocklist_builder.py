"""The child process that reads a blocklist and writes its index, in little memory."""

import gzip
import re
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import webencodings

from crawler.errors import BadUsage
from crawler.process.channel import Channel
from crawler.process.child import exit_with_parent
from crawler.web.blocklists import parse_blocklist
from storage.blocklists import Summary, write_index

MAX_LIST_BYTES = 2**30  # unpacked
_CHUNK_BYTES = 2**16
_GZIP_MAGIC = b"\x1f\x8b"
_BINARY = re.compile(r"[\0-\x08\x0e-\x1a]")
_SAMPLE_CHARS, _MOST_BINARY_CHARS = 1000, 16  # packed bytes have 80 in so many
_SHOWN_CHARS = 80


def main(channel: Channel) -> None:
    summary, draft = channel.wait()
    exit_with_parent(channel)
    build(summary, draft)
    channel.send(summary)


def build(summary: Summary, draft: Path) -> None:
    """Fills in the summary. Raises BadUsage for a fault of the list, and OSError if the index cannot be written."""
    write_index(draft, _domains(summary), summary)
    if not summary.domains:
        example = f" (line {bad[0]:,} is {bad[1]!r})" if (bad := summary.first_bad_line) else ""
        raise BadUsage(
            f"The blocklist {summary.path} holds no domain{example}; "
            "save it as text with one a line, such as example.org, or as a hosts file."
        )


def _domains(summary: Summary) -> Iterator[str]:
    for entry in parse_blocklist(_text(summary.path)):
        if isinstance(entry, str):
            yield entry
        else:
            summary.bad_lines += 1
            summary.first_bad_line = summary.first_bad_line or (entry.number, entry.text[:_SHOWN_CHARS])


def _text(path: str) -> Iterator[str]:
    pieces = webencodings.iter_decode(_chunks(path), webencodings.UTF8)[0]
    first = next(pieces, "")
    # Or the few lines of an archive that happen to look like domains would pass for the list.
    if len(_BINARY.findall(first[:_SAMPLE_CHARS])) > _MOST_BINARY_CHARS:
        raise BadUsage(f"The blocklist {path} is not text; take the list out of its archive, or save it as UTF-8.")
    return chain([first], pieces)


def _chunks(path: str) -> Iterator[bytes]:
    try:
        with open(path, "rb") as raw:
            file = gzip.open(raw) if raw.peek(2).startswith(_GZIP_MAGIC) else raw  # noqa: SIM115
            for _ in range(MAX_LIST_BYTES // _CHUNK_BYTES + 1):
                if not (chunk := file.read(_CHUNK_BYTES)):
                    return
                yield chunk
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise BadUsage(f"The blocklist {path} is not a whole gzip file; fetch it again.") from None
    except OSError as error:
        raise BadUsage(f"Cannot read the blocklist {path} ({error.strerror}); check its permissions.") from None
    raise BadUsage(f"The blocklist {path} is larger than 1 GiB; split it, and give each part with --blocklist.")
