"""What an answer says about its server's wishes and health, and so about the pace."""

from crawler.policy import retries
from crawler.policy.exchange import Response
from crawler.policy.pace import Pace
from crawler.web import headers
from storage.records import Entry


def obey_retry_after(pace: Pace, response: Response, now: float) -> bool:
    """True if a pause was asked for."""
    asked = response.fields.get("retry-after", ()) if not response.is_good else ()
    date = response.header("date") or ""
    seconds = max((headers.retry_after(value, response.arrived_at, date) or 0 for value in asked), default=0)
    if seconds:
        pace.wait(seconds, now)
    return bool(seconds)


def adjust_pace(pace: Pace, entry: Entry | None, response: Response, now: float, *, is_fresh: bool) -> None:
    """A robots.txt has no entry."""
    if entry and not entry.is_sitemap and not response.is_error:
        pace.page_took(response.waited)
    if entry is None:
        is_strained = retries.is_robots_worth_repeating(response)
    else:
        # Other pages came between the tries of a new one, so its second 500 says that the page is broken.
        is_broken_page = response.status == 500 and entry.attempts and is_fresh
        is_strained = retries.shows_strain(response) and not is_broken_page
    if is_strained:
        pace.server_struggled(now)
    elif not response.failure:
        pace.server_coped()
