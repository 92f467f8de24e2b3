"""A page's history of changes, and the *level* that it earns: for how many visits the page rests between rechecks.

Pages are rechecked in proportion to the square root of their rate of change, weighted by what a change is worth. That
keeps more of them fresh than either the rate itself or an even share (Cho and Garcia-Molina; Kolobov and others).
A rest below one visit only puts a page ahead of others, where the budget does not reach all that are due.
"""

from math import log2
from typing import NamedTuple

from msgspec import Struct

from storage.frontier.records import ChangeHistory, QueueEntry, Worth


class Level(NamedTuple):
    rest: float  # in visits
    longest: int  # the rest in time, as a multiple of --revisit
    is_dead: bool = False


LEVELS = [Level(2.0**it, 16) for it in range(-6, 8)] + [Level(2.0**it, 64, is_dead=True) for it in range(1, 8)]
LAST_OF_HUBS, EVERY_VISIT, QUIETEST = 4, 6, 13  # levels. Changes alone earn none as low as the first.
USUAL_RATE = 0.2  # changes a visit, which earn a recheck at every visit. A page without a history is taken to have it.
DECAY = 0.75  # of the history, at each recheck
NEW_PAGE = 20  # a page that leads to a new one counts as so many changes
MAX_NEW_PAGES = 10
TURNED_NOINDEX = 4  # changes. Some wikis mark a page so until its last edit has been reviewed.
JUNK_CHANGE = 0.05
PROMISING_VISITS = 4
HUB_LINKS = 20


class Finding(Struct):
    """What one fetch has shown of a page."""

    worth: Worth
    is_missing: bool = False  # 404 or 410
    has_changed: bool = False
    has_turned_noindex: bool = False
    new_pages: int = 0  # that it links to
    own_links: int = 0  # beyond the site's menus


def after_fetch(entry: QueueEntry, finding: Finding, visit: int) -> tuple[ChangeHistory | None, int]:
    """The page's new history and level."""
    if finding.worth == Worth.ERROR:
        return entry.history, _level_after_error(entry, misses_after(entry, finding, visit), finding.is_missing)
    if not (history := entry.history) or entry.worth == Worth.ERROR:
        history = ChangeHistory(max(_guess(entry.depth, finding.own_links), history.changes if history else 0), 1)
    if entry.worth not in (Worth.UNKNOWN, Worth.ERROR) and (visits := visit - entry.checked_in):
        is_promising = finding.has_turned_noindex or finding.new_pages
        changes, visits_seen = DECAY * history.changes + _weight(finding), DECAY * history.visits + visits
        history = ChangeHistory(changes, visits_seen, visit if is_promising else history.promising_in)
    return history, level_of(history, entry.depth)


def misses_after(entry: QueueEntry, finding: Finding, visit: int) -> int:
    """A URL may be asked for twice in one visit, which counts once. A dead link's misses are counted apart."""
    before = entry.misses if entry.is_missing == finding.is_missing else 0
    return max(1, before + (entry.checked_in != visit)) if finding.worth == Worth.ERROR else 0


def level_of(history: ChangeHistory | None, depth: int) -> int:
    """An entry URL never rests."""
    rate = history.changes / history.visits if history else _guess(depth, 0)
    level = EVERY_VISIT + round(log2(USUAL_RATE / rate) / 2) if rate else QUIETEST
    return max(0, min(level, QUIETEST if depth else EVERY_VISIT))


def level_without_rest(entry: QueueEntry) -> int:
    return min(level_of(entry.history, entry.depth), EVERY_VISIT)


def is_promising(entry: QueueEntry) -> bool:
    promising_in = entry.history.promising_in if entry.history else 0
    return promising_in > 0 and entry.checked_in - promising_in < PROMISING_VISITS


def is_due(entry: QueueEntry, level: int, visit: int, revisits_ago: float) -> bool:
    """`revisits_ago` is the time since its last fetch, as a multiple of --revisit."""
    return overdue(entry, level, visit) >= 1 or revisits_ago >= LEVELS[level].longest


def overdue(entry: QueueEntry, level: int, visit: int) -> float:
    """The visits since its last fetch, as a multiple of its rest."""
    return (visit - entry.checked_in) / LEVELS[level].rest


def _guess(depth: int, own_links: int) -> float:
    """Before there is a history: new pages appear on entry pages, and on the lists near them."""
    if not depth:
        return NEW_PAGE * MAX_NEW_PAGES
    as_hub = NEW_PAGE * (min(own_links, HUB_LINKS) / HUB_LINKS) ** 2 / depth**2
    return USUAL_RATE * (3 if depth == 1 else 1) + as_hub


def _weight(finding: Finding) -> float:
    own = TURNED_NOINDEX if finding.has_turned_noindex else JUNK_CHANGE if finding.worth.is_wasted else 1
    return own * finding.has_changed + NEW_PAGE * min(finding.new_pages, MAX_NEW_PAGES)


def _level_after_error(entry: QueueEntry, misses: int, is_missing: bool) -> int:
    """The rest doubles with each miss after the first."""
    if misses == 1 or not entry.depth:
        return level_without_rest(entry)
    return min(QUIETEST + misses - 1, len(LEVELS) - 1) if is_missing else min(EVERY_VISIT + misses - 1, QUIETEST)
