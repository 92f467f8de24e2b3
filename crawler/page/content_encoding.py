"""The content of a response: its body without the Content-Encoding."""

from typing import NamedTuple

from crawler.page.http import Response
from storage.pages import bodies
from storage.pages.records import Body

MAX_CODECS = 3  # applied one over another


class Content(NamedTuple):
    content: bytes
    is_whole: bool
    as_arrived: Body | None  # if it can be stored without compressing it again


def content_of(response: Response, max_bytes: int) -> Content:
    """Raises Undecodable."""
    data, is_whole, as_arrived = response.data, not (response.is_cut or response.failure), None
    named = ",".join(response.fields.get("content-encoding", ())).lower().replace(",", " ").split()
    for codec in reversed([codec for codec in named if codec in bodies.CODECS][-MAX_CODECS:]):
        # Servers also name a codec and do not apply it.
        is_surely_compressed = data.startswith(bodies.ZSTD_MAGIC if codec == "zstd" else bodies.GZIP_MAGIC)
        try:
            content, is_all = bodies.inflate(codec, data, max_bytes)
        except bodies.Undecodable:
            if is_surely_compressed:
                raise
            continue
        if content or is_all or is_surely_compressed:
            is_whole &= is_all
            data, as_arrived = content, Body(codec, data, len(content)) if is_whole else None
    return Content(data[:max_bytes], is_whole, as_arrived)
