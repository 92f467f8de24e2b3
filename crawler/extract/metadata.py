"""What a page declares about itself: its description, and when it was published."""

from datetime import UTC, datetime

from resiliparse.parse.html import HTMLTree

from crawler.extract.tree import select

MAX_DESCRIPTION_CHARS = 1000


def description(tree: HTMLTree) -> str | None:
    for meta in select(tree, "meta[name=description i]"):
        return " ".join((meta.getattr("content") or "").split())[:MAX_DESCRIPTION_CHARS] or None
    return None


def published_at(tree: HTMLTree) -> datetime | None:
    for meta in select(tree, "meta[property='article:published_time']"):
        try:
            moment = datetime.fromisoformat(meta.getattr("content") or "")
            return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
        except (ValueError, OverflowError):
            continue
    return None
