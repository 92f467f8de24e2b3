"""A site's zstd dictionaries, which hold its template once: what goes into one, and when the next is due.

A dictionary is the raw content of a few of the site's latest pages. Those pages are then packed with it too, and
shrink to a few bytes each, so a new dictionary costs little more than one copy of the template.
"""

from collections.abc import Iterable

import xxhash
import zstandard
from msgspec import Struct

from storage.pages import bodies
from storage.pages.records import Body

ID_BYTES = 8
LEVEL = 9  # a fifth smaller than level 3 gives, in about 1.3 ms for 100 kB
SAMPLES = 8
MAX_INTERVAL = 1024  # pages between two dictionaries
_GROWTH = 7  # so the 2nd, 9th, 65th and 513th page each get a new one
_MAX_SAMPLE_BYTES = 2**19  # of a longer page, the start and the end
_ENOUGH_BYTES = 3 * 2**17  # once there are two samples
PACKABLE_BYTES = range(512, 2**22)
_COMPRESSIBLE_SHARE = 0.8  # images and archives stay above it
_DRIFT_FACTOR = 1.5
_NEW_RATIO_WEIGHT = 1 / 8


class DictionaryUse(Struct, array_like=True):
    """A dictionary lives while a body uses it."""

    bodies: int
    sources: list[bytes]  # the hashes of the URLs whose content it holds, for a purge


class Packing(Struct, array_like=True):
    """How one site's bodies are being packed."""

    dictionary: bytes = b""  # the id of the latest
    pages: int = 0  # that were offered for packing
    renew_at: int = 1  # in such pages
    latest: list[bytes] = []  # the hashes of their URLs, the newest first
    ratio: float = 0  # the usual size of a packed body, relative to the size in which it came; 0 if unknown
    poor_in_a_row: int = 0

    @property
    def has_drifted(self) -> bool:
        """The latest pages all have another template than the dictionary."""
        return self.poor_in_a_row >= SAMPLES

    @property
    def is_due(self) -> bool:
        return self.has_drifted or self.pages >= self.renew_at

    def note_page(self, url_hash: bytes, ratio: float | None) -> None:
        """The ratio is None if there was no dictionary."""
        self.pages += 1
        self.latest = [url_hash, *(it for it in self.latest if it != url_hash)][:SAMPLES]
        if ratio is None:
            return
        if self.ratio and ratio > _DRIFT_FACTOR * self.ratio:
            self.poor_in_a_row += 1
        else:
            self.ratio += (ratio - self.ratio) * (_NEW_RATIO_WEIGHT if self.ratio else 1)
            self.poor_in_a_row = 0

    def note_dictionary(self, dictionary: bytes) -> None:
        self.ratio *= not self.has_drifted
        self.dictionary, self.poor_in_a_row = dictionary, 0
        self.renew_at = self.pages + min(_GROWTH * self.pages, MAX_INTERVAL)


def is_packable(body: Body) -> bool:
    return body.size in PACKABLE_BYTES and len(body.data) < _COMPRESSIBLE_SHARE * body.size


def samples_of(contents: Iterable[bytes]) -> list[bytes]:
    """Of as many of the first contents as a dictionary needs."""
    samples: list[bytes] = []
    half = _MAX_SAMPLE_BYTES // 2
    for content in contents:
        samples.append(content if len(content) <= _MAX_SAMPLE_BYTES else content[:half] + content[-half:])
        if len(samples) > 1 and sum(map(len, samples)) >= _ENOUGH_BYTES:
            break
    return samples


class Dictionary:
    def __init__(self, content: bytes) -> None:
        self.id = xxhash.xxh3_64_digest(content)
        self.zstd = zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)

    @classmethod
    def stored_as(cls, body: Body, dictionary_id: bytes) -> "Dictionary | None":
        """None if it is damaged."""
        content = bodies.content_of(body)
        return dictionary if content and (dictionary := cls(content)).id == dictionary_id else None

    def to_store(self) -> Body:
        return bodies.compress(self.zstd.as_bytes(), LEVEL)


class Compressor:
    """It indexes the dictionary when it is first used, so keep it for a site's batch."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._id, self._zstd = dictionary.id, zstandard.ZstdCompressor(LEVEL, dict_data=dictionary.zstd)

    def pack(self, content: bytes) -> Body:
        return Body("zstd", self._zstd.compress(content), len(content), self._id)
