"""`export --shard-size`: one export as a series of files, each whole in its format."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import count, takewhile

from crawler.errors import CommandError
from crawler.export.compression import COMPRESSED
from crawler.export.formats import FORMATS
from crawler.export.output import Output
from crawler.terminal import say
from crawler.text import counted

EncodeFile = Callable[[Iterable[bytes], str], Iterable[bytes]]


def write(name: str, max_bytes: int, blocks: Iterator[bytes], encode: EncodeFile) -> list[str]:
    """Returns the names of the files. None of them is replaced until all are complete."""
    splitter, outputs = _Splitter(blocks, max_bytes), dict[str, Output]()
    with ExitStack() as cleanup:
        while not outputs or splitter.has_more:
            file = numbered(name, len(outputs))
            output = outputs[file] = cleanup.enter_context(closing(Output(file)))
            output.write(splitter.next_file(encode, os.path.basename(file)), is_binary=False, confirmed=True)
        for output in outputs.values():
            output.commit()
    _remove_further(name, len(outputs))
    return list(outputs)


def numbered(name: str, number: int) -> str:
    """The number goes before the extensions: crawl.2026.warc.wet.gz becomes crawl.2026-00000.warc.wet.gz."""
    stem, extension = os.path.splitext(name)
    if extension.lower() in COMPRESSED:
        stem = os.path.splitext(stem)[0]
    while (parts := os.path.splitext(stem))[1][1:].lower() in FORMATS:
        stem = parts[0]
    return f"{stem}-{number:05}{name.removeprefix(stem)}"


def is_one_of(name: str, file: str) -> bool:
    numbers = re.findall(r"-([0-9]{5,9})", os.path.basename(file))
    return any(os.path.realpath(numbered(name, int(it))) == os.path.realpath(file) for it in numbers)


def _remove_further(name: str, written: int) -> None:
    """An earlier export may have had more files, which a reader would take for a part of this one."""
    further = list(takewhile(os.path.isfile, (numbered(name, number) for number in count(written))))
    for file in reversed(further):  # so that a kill leaves no gap, at which the next export would stop
        try:
            os.remove(file)
        except OSError as error:
            raise CommandError(f"Cannot remove {file} ({error.strerror}), of an earlier export; remove it.") from None
    if further:
        say(f"Removed {counted(len(further), 'further file')} of an earlier export, from {further[0]} on.")


class _Splitter:
    """Hands out the blocks of an export, as many to each file as fit."""

    def __init__(self, blocks: Iterator[bytes], max_bytes: int) -> None:
        self._blocks, self._max_bytes = blocks, max_bytes
        self._next = next(blocks, None)
        self._written = self._held = 0

    @property
    def has_more(self) -> bool:
        return self._next is not None

    def next_file(self, encode: EncodeFile, filename: str) -> Iterator[bytes]:
        self._written = self._held = 0
        for chunk in filter(None, encode(self._fitting(), filename)):
            self._written, self._held = self._written + len(chunk), 0
            yield chunk

    def _fitting(self) -> Iterator[bytes]:
        """At least one. What a compressor still holds counts at its full size."""
        while (block := self._next) is not None:
            self._held += len(block)
            yield block
            self._next = next(self._blocks, None)
            if self._written + self._held + len(self._next or b"") > self._max_bytes:
                return
