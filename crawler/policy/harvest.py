"""From a response to what is stored and what is followed."""

from dataclasses import dataclass
from typing import NamedTuple

from crawler.policy.exchange import Response
from crawler.policy.retries import is_passing_status
from crawler.settings.model import AGENT
from crawler.web import charsets, directives, headers, links, media
from crawler.web.urls import Base
from storage import bodies
from storage.batch import Arrival
from storage.records import Body, Page

MAX_CODECS = 3  # applied one over another


class Content(NamedTuple):
    content: bytes
    is_whole: bool
    as_arrived: Body | None  # if it can be stored without compressing it again


@dataclass(frozen=True, slots=True)
class Harvest:
    arrival: Arrival
    links: list[str]
    unusable_links: int
    nofollow_links: int


def harvest(url: str, response: Response, max_bytes: int, now: float) -> Harvest:
    """Raises Undecodable."""
    content, is_whole, as_arrived = content_of(response, max_bytes)
    content_type = response.header("content-type")
    words = [word for value in response.fields.get("x-robots-tag", ()) for word in directives.from_header(value, AGENT)]
    urls: list[str | None] = []
    unusable = nofollow = 0
    if response.is_good and media.is_html(content_type):
        found = links.extract(charsets.decode(content, content_type), url, AGENT)
        urls, unusable, nofollow = [found.refresh, *found.urls], found.unusable, found.nofollow
        words += found.directives
    if response.is_good and (refresh := headers.refresh_target(response.header("refresh") or "")):
        urls.append(Base(url).resolve(headers.as_reference(refresh)))

    page = Page(
        url,
        response.status,
        content_type,
        response.address,
        response.headers,
        fetched_at=now,
        checked_at=now,
        digest=bodies.digest_of(content),
        redirect_to=redirect_target(url, response),
        truncated=not is_whole,
        directives=directives.combine(words) if words else [],
    )
    is_passing = bool(response.failure) or is_passing_status(response.status)
    arrival = Arrival(page, as_arrived or bodies.compress(content), spares_good_page=is_passing)
    usable = [link for link in urls if link]
    if "nofollow" in page.directives:
        return Harvest(arrival, [], unusable, nofollow + len(usable))
    return Harvest(arrival, usable, unusable, nofollow)


def content_of(response: Response, max_bytes: int) -> Content:
    """Raises Undecodable."""
    data, is_whole, as_arrived = response.data, not (response.is_cut or response.failure), None
    named = ",".join(response.fields.get("content-encoding", ())).lower().replace(",", " ").split()
    for codec in reversed([codec for codec in named if codec in bodies.CODECS][-MAX_CODECS:]):
        is_surely_compressed = data.startswith(bodies.GZIP_MAGIC)  # servers also name a codec and do not apply it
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


def redirect_target(url: str, response: Response) -> str | None:
    location = response.header("location") if response.is_redirect else None
    return Base(url).resolve(headers.as_reference(location)) if location else None
