"""A turn is the part of a visit that a site spends in one worker. This is how one begins and ends."""

from typing import Literal

from msgspec import Struct

from crawler.rules.address_guard import Pin
from storage.frontier.site_state import VisitStats
from storage.sites.records import Block, ExtraHosts, Seed, Site, SitePace, Watch

MAX_CONTENDED_WAIT_SECONDS = 10  # for a site's pace, while another site is waiting

Ending = Literal[
    "finished",  # nothing is left to fetch
    "budget",
    "failing",  # the server keeps failing
    "postponed",  # all that is left are URLs whose server was unavailable
    "wall",  # the site answers with a challenge, a ban or a holding page
    "crashing",  # one URL after another kills its worker
    "offline",  # this machine is
    "paused",  # the visit goes on in another turn
    "checked",  # the turn was only for a check, and that is over
]


class Assignment(Struct):
    site: Site
    seeds: list[Seed]
    pins: list[Pin]
    blocks: list[Block] = []  # on whatever these pins let it contact
    paces: list[SitePace] = []  # that the machines of a shared crawl have learnt
    watches: list[Watch] = []  # that are due


class CheckReport(Struct):
    has_begun: bool  # False if the turn went to the visit instead
    is_finished: bool
    error: str | None = None  # if the site gave no answer to it
    unanswered: list[str] = []  # of the URLs that were to be fetched once


class TurnReport(Struct):
    site: str
    ending: Ending
    stats: VisitStats
    next_request_at: float
    extra_hosts: ExtraHosts
    blocked_by: str = ""  # the key of a block on the way to its robots.txt, if it could fetch nothing
    wall_since: float = 0
    is_budget_spent: bool = False
    has_only_junk: bool = False  # the budget ran out, and all that is left is deferred
    check: CheckReport | None = None
    late_seconds: float = 0  # as in `History`
