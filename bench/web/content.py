"""Generated sites, with pages like real ones: a head, navigation, about 30 kB of markup and text, and links.

The server shares its cores with the crawler, so the bulk of each page comes from a stock that is compressed once.
"""

import random
import struct
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from isal.isal_zlib import crc32

from bench.web.http import Hit, Reply

ARTICLES = 512
ROBOTS = b"User-agent: *\nDisallow: /admin/\n"
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=1 + number % 4)) for number in range(3000)]
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)


@dataclass(frozen=True, slots=True)
class Plan:
    host: str
    address: str
    pages: int
    latency: float = 0
    dns_latency: float = 0
    neighbours: tuple[str, ...] = ()  # hosts that it links to
    sections: tuple[int, int] = 8, 32  # the fewest and the most of a page, each of 1.3 kB
    articles: int = ARTICLES  # it repeats one, under another title, only after it has used them all
    children: int = 8  # the pages that only this one links to


def answer(plan: Plan, url_of: Callable[[str], str], hit: Hit) -> Reply | None:
    if hit.target == "/robots.txt":
        return Reply(ROBOTS, headers={"Content-Type": "text/plain"})
    number = "0" if hit.target == "/" else hit.target.removeprefix("/article/")
    if not number.isdecimal() or int(number) >= plan.pages:
        return None
    head, article, tail = _parts(plan, int(number), [url_of(host) for host in plan.neighbours])
    reply = Reply(head + article + tail)
    if "gzip" in hit.headers.get("accept-encoding", ""):
        blocks = _stored(head, is_last=False) + _deflated(article) + _stored(tail, is_last=True)
        reply.body = _GZIP_HEADER + blocks + struct.pack("<II", crc32(reply.body), len(reply.body))  # RFC 1952
        reply.headers["Content-Encoding"] = "gzip"
    return reply


def page(plan: Plan, number: int, elsewhere: list[str]) -> bytes:
    return b"".join(_parts(plan, number, elsewhere))


def random_words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(_WORDS, k=count))


def _parts(plan: Plan, number: int, elsewhere: list[str]) -> tuple[bytes, bytes, bytes]:
    site = crc32(plan.host.encode())

    def title(other: int) -> str:
        return f"{_WORDS[(site + other) % 2999]} {_WORDS[other % 3000]} {_WORDS[other % 2997]}"

    def articles(first: int) -> str:
        others = range(first, min(first + plan.children, plan.pages))
        return "".join([f'<li class="item"><a href="/article/{other}">{title(other)}</a></li>\n' for other in others])

    head = (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{plan.host}: {title(number)}</title>\n'
        '<link rel="stylesheet" href="/site.css"><script src="/site.js"></script></head>\n'
        f'<body><nav><a href="/">Home</a><ul>{articles(1)}</ul><a href="/admin/">Sign in</a></nav>\n<main>'
    )
    footer = "".join([f'<a href="{url}">A neighbour</a>\n' for url in elsewhere])
    tail = f"<ul>{articles(number * plan.children + 1)}</ul></main>\n<footer>{footer}</footer></body></html>\n"
    return head.encode(), _article((site + number) % plan.articles, plan.sections), tail.encode()


@cache
def _article(number: int, sections: tuple[int, int]) -> bytes:
    chance = random.Random(number)
    words = partial(random_words, chance)

    return "".join(
        f'<section id="part-{part}"><h2><a href="#part-{part}">{words(4)}</a></h2>\n'
        f'<p>{words(120)} <em>{words(2)}</em> {words(80)}.</p><img src="/pictures/{part}.jpg" alt=""></section>\n'
        for part in range(chance.randint(*sections))
    ).encode()


@cache
def _deflated(content: bytes) -> bytes:
    """Blocks that may stand in the middle of a stream."""
    stream = zlib.compressobj(wbits=-15)
    return stream.compress(content) + stream.flush(zlib.Z_FULL_FLUSH)


def _stored(content: bytes, *, is_last: bool) -> bytes:
    """RFC 1951 section 3.2.4."""
    return struct.pack("<?HH", is_last, len(content), len(content) ^ 0xFFFF) + content
