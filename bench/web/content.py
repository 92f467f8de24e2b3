"""Generated sites, with pages like real ones: a head, navigation, about 30 kB of markup and text, and links."""

import gzip
import random
from collections.abc import Callable
from dataclasses import dataclass

from bench.web.http import Hit, Reply

CHILDREN = 8
ROBOTS = b"User-agent: *\nDisallow: /admin/\n"
_SYLLABLES = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=1 + number % 4)) for number in range(3000)]


@dataclass(frozen=True, slots=True)
class Plan:
    host: str
    address: str
    pages: int
    latency: float = 0
    dns_latency: float = 0
    neighbours: tuple[str, ...] = ()  # hosts that it links to
    sections: tuple[int, int] = 8, 32  # the fewest and the most of a page, each of 1.3 kB


def answer(plan: Plan, url_of: Callable[[str], str], hit: Hit) -> Reply | None:
    if hit.target == "/robots.txt":
        return Reply(ROBOTS, headers={"Content-Type": "text/plain"})
    number = "0" if hit.target == "/" else hit.target.removeprefix("/article/")
    if not number.isdecimal() or int(number) >= plan.pages:
        return None
    reply = Reply(page(plan, int(number), [url_of(host) for host in plan.neighbours]).encode())
    if "gzip" in hit.headers.get("accept-encoding", ""):
        reply.body, reply.headers["Content-Encoding"] = gzip.compress(reply.body, 5), "gzip"
    return reply


def page(plan: Plan, number: int, elsewhere: list[str]) -> str:
    chance = random.Random(f"{plan.host} {number}")

    def words(count: int) -> str:
        return " ".join(chance.choices(_WORDS, k=count))

    def links(urls: list[str]) -> str:
        return "<ul>" + "".join(f'<li class="item"><a href="{url}">{words(3)}</a></li>\n' for url in urls) + "</ul>"

    def articles(first: int, count: int) -> list[str]:
        return [f"/article/{other}" for other in range(first, min(first + count, plan.pages))]

    sections = "".join(
        f'<section id="part-{part}"><h2><a href="#part-{part}">{words(4)}</a></h2>\n'
        f'<p>{words(120)} <em>{words(2)}</em> {words(80)}.</p><img src="/pictures/{part}.jpg" alt=""></section>\n'
        for part in range(chance.randint(*plan.sections))
    )
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8"><title>{plan.host}: {words(4)}</title>\n'
        '<link rel="stylesheet" href="/site.css"><script src="/site.js"></script></head>\n'
        f"<body><nav>{links(['/', *articles(1, CHILDREN), '/admin/'])}</nav>\n"
        f"<main>{sections}{links(articles(number * CHILDREN + 1, CHILDREN))}</main>\n"
        f"<footer>{links(elsewhere)}</footer></body></html>\n"
    )
