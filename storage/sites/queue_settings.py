"""The settings that bear on every site. A change reaches the sites bit by bit, and each before it is claimed."""

from math import inf

from msgspec import Struct

from storage.sites import own_settings
from storage.sites.intake import go_on_if_budget_grew, wake
from storage.sites.own_settings import OwnSettings
from storage.sites.records import History, Reach, Site
from storage.sites.tables import HELD, Tables

REVIEWED_AT_ONCE = 20_000  # which is all of a small crawl
REVIEWED_PER_STEP = 1000
_UNCOUNTED_SECONDS = 2


class QueueSettings(Struct, frozen=True):
    reach: Reach
    budget: int
    max_subdomains: int
    recrawl: bool = False
    pages_per_link: int | None = None
    revisit: float = 0  # 0 leaves the visits as they are planned
    own: frozenset[OwnSettings] = frozenset()


def adopt(tables: Tables, settings: QueueSettings) -> None:
    meta = tables.meta
    raises_budget = settings.budget > meta.budget > 0 or (settings.pages_per_link or inf) > (meta.pages_per_link or inf)
    has_crawled = meta.budget > 0  # or no visit is planned yet
    lowers_revisit = has_crawled and 0 < settings.revisit < (meta.revisit or inf)
    if settings.reach != meta.reach or raises_budget or lowers_revisit or settings.recrawl:
        meta.review_from = b""
    meta.reach, meta.budget, meta.max_subdomains = settings.reach, settings.budget, settings.max_subdomains
    meta.pages_per_link, meta.recrawl = settings.pages_per_link, meta.recrawl + settings.recrawl
    meta.revisit = settings.revisit or meta.revisit
    for site in tables.each(own_settings.replace_all(tables, settings.own)):
        _review_unless_held(tables, site)
    review_some(tables, REVIEWED_AT_ONCE)


def review_some(tables: Tables, most: int) -> None:
    if tables.meta.review_from is None or not tables.lock_meta():
        return
    names = tables.names(tables.meta.review_from, most + 1)
    tables.meta.review_from = names.pop() if len(names) > most else None
    for site in tables.each([name.decode() for name in names]):
        _review_unless_held(tables, site)


def _review_unless_held(tables: Tables, site: Site) -> None:
    if site.schedule_key.startswith(HELD):  # its history is its holder's, so the rest waits
        site.in_scope = tables.is_in_reach(site)
        tables.update(site)
    elif review(tables, site) or tables.block_on(site) != site.blocked_by:
        tables.update(site)


def review(tables: Tables, site: Site) -> bool:
    """True if the site has changed in a way that must be saved."""
    meta, history = tables.meta, site.history
    is_recrawled = site.recrawl < meta.recrawl and history.last_visit is not None
    goes_on = go_on_if_budget_grew(tables, site)
    was_in_scope, site.in_scope, site.recrawl = site.in_scope, tables.is_in_reach(site), meta.recrawl
    if is_recrawled:
        history.revisit_at, history.unfinished, history.is_recrawl = 0, False, True
        wake(site)
    comes_sooner = _obey_revisit(history, own_settings.revisit_of(tables, site))
    return is_recrawled or goes_on or comes_sooner or site.in_scope != was_in_scope


def end_of_visit(history: History) -> float:
    """Release 0.1 did not keep it. The estimate errs on the late side, so that an upgrade moves no visit."""
    return history.ended_at or (history.last_visit or 0) + (history.visit_seconds or 0) + _UNCOUNTED_SECONDS


def _obey_revisit(history: History, revisit: float) -> bool:
    """True if the site's next visit has come forward. A site that fails keeps its own schedule."""
    latest = end_of_visit(history) + revisit * 2.0**history.doublings
    if not (revisit and history.revisit_at and latest < history.revisit_at) or history.failures:
        return False
    history.revisit_at, history.due_at = latest, min(history.due_at, latest)
    return True
