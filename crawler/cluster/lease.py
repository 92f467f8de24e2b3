"""Renews this machine's lease and hears of blocks and other machines, on a connection that waits for no one's locks."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from crawler.cluster.executor import ThreadExecutor
from crawler.process import clock
from storage.sites.postgres import machines
from storage.sites.postgres.join import Member
from storage.sites.postgres.queue import SharedSiteQueue
from storage.sites.postgres.records import Overview, Report
from storage.sites.records import Block

BEAT_SECONDS = 0.5
SILENT_SECONDS = 5  # then the crawl waits, since it may have missed a block
_PROMPT_SECONDS = 1  # an answer that took longer tells too little of the database's clock


class _News(NamedTuple):
    asked_at: float
    permit_seconds: float
    ahead: int | None
    overview: Overview
    blocks: list[Block] | None  # if they have changed


class Heartbeat:
    def __init__(self, member: Member, now: float) -> None:
        self.asked_at = 0.0  # of the latest news
        self.permit_until = 0.0  # by when every request must have left, unless the lease is renewed
        self._member, self._began, self._beat_at = member, now, now
        self._queue = SharedSiteQueue(member.database(), member.overview.me)
        self._executor = ThreadExecutor(self._queue.close)
        self.blocks: list[Block] = []
        self.blocks_version = 0

    def close(self) -> None:
        self._executor.close()

    def trouble(self, now: float) -> str | None:
        if trouble := self._executor.trouble:
            return str(trouble)
        if now > max(self.asked_at, self._began) + SILENT_SECONDS:
            return f"The coordinator {self._member.address.shown} does not answer; check its server and the network."
        return None

    def beat(self, token: int | None, report: Callable[[], Report], now: float) -> None:
        self._executor.deliver(now)
        if token is not None and now >= self._beat_at and not self._executor.is_pending("beat"):
            self._beat_at = now + BEAT_SECONDS
            self._executor.call("beat", partial(self._ask, token, report(), self.blocks_version), self._hear, now)

    def _ask(self, token: int, report: Report, blocks_version: int) -> _News:
        queue, asked_at = self._queue, clock.now()
        renewal = queue.database.run(lambda it: machines.renew(it, queue.machine, token, report), atomic=False)
        ahead = round(renewal.database_time - asked_at) if clock.now() < asked_at + _PROMPT_SECONDS else None
        overview = queue.overview()
        blocks = queue.blocks() if overview.blocks_version != blocks_version else None
        return _News(asked_at, renewal.permit_seconds, ahead, overview, blocks)

    def _hear(self, news: _News, now: float) -> None:
        # Counted from before the question, so the permit ends before the lease however late the answer is.
        self.asked_at, self.permit_until = news.asked_at, news.asked_at + news.permit_seconds
        self._member.overview = news.overview
        if news.ahead is not None:
            self._member.ahead = news.ahead
        if news.blocks is not None:
            self.blocks, self.blocks_version = news.blocks, news.overview.blocks_version
