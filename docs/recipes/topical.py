"""A plug-in that keeps a crawl to one topic: `sitewalk crawl SEED --plugin topical.py`."""

import re
from functools import lru_cache

from crawler import Link, Page

TOPIC = re.compile(r"\b(?:bees?|beekeep\w*|hives?|honey|apiar\w*)\b", re.IGNORECASE)
ENOUGH_MENTIONS = 3  # for a page to be on the topic
SEARCH_DEPTH = 2  # so far from an entry URL, links are followed even without a sign of the topic


def keep(page: Page) -> bool:
    return mentions(page.extract().text) >= ENOUGH_MENTIONS


def score(link: Link) -> float | None:
    """What the link itself says counts most, and then the page on which it stands."""
    if "sponsored" in link.rel:
        return None
    own = 2 * bool(TOPIC.search(link.text)) + bool(TOPIC.search(link.url.replace("_", " ")))
    on_page = mentions(link.page.extract().text)
    if own or on_page >= ENOUGH_MENTIONS:
        return own + on_page / (on_page + 10)
    return 0 if link.depth <= SEARCH_DEPTH and "sitemap" not in link.rel else None


@lru_cache(maxsize=1)  # all the links of a page come in a row
def mentions(text: str) -> int:
    return len(TOPIC.findall(text))
