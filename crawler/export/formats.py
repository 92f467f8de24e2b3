"""The formats of `export`. Each is the module of its name in this folder, which is imported only when it is chosen.

The module has a function `chunks(export, compression, filename)` that yields the bytes of the output.
"""

from msgspec import Struct


class Format(Struct):
    is_binary: bool = False
    refuses: dict[str, str] = {}  # flags that it cannot serve, each with a sentence that says so


# By name, which is also the extension that chooses it.
FORMATS = {
    "jsonl": Format(),
    "warc": Format(
        is_binary=True,
        refuses={
            "--text": "WARC holds whole responses, not their text; leave out --text, or write JSON Lines.",
            "--changes": "WARC cannot tell of a deletion; use --since for --changes, or write JSON Lines.",
        },
    ),
}
