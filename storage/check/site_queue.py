"""Verifies the site queue: each site is in the schedule once, and the counts are true. Safe beside a running crawl."""

from collections import Counter
from collections.abc import Callable

from storage.check.table import TableCheck, require
from storage.db.encoding import unpack
from storage.db.environment import Transaction
from storage.sites import own_settings, rows, watches
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.lmdb.tables import META
from storage.sites.records import STATES, Block, Seed, State, Watch
from storage.sites.tables import OUT_OF_SCOPE, Meta


class SiteQueueCheck:
    def __init__(self, queue: LocalSiteQueue, report: Callable[[str], None]) -> None:
        self.table_check = TableCheck(queue.environment, report)
        self.states: Counter[State] = Counter()
        self._queue, self._tables = queue, queue.environment.tables

    def run(self) -> None:
        table_check, version = self.table_check, self._queue.environment.version
        table_check.each("sites", self._site)
        table_check.each("schedule", self._schedule_key)
        table_check.each("seeds", self._seed_or_watch)
        table_check.each("seed_domains", lambda _, domain, __: domain.decode())
        table_check.each("subdomains", lambda _, __, count: require(int.from_bytes(count), "it counts no site"))
        table_check.each("meta", lambda _, key, value: unpack(Meta if key == META else Block, value))
        is_miscounted = not table_check.faults and Counter(self._queue.counts()) != self.states
        if is_miscounted and version == self._queue.environment.version:
            table_check.fault(f"its counts of sites are not {dict(self.states)}, the numbers that it holds")

    def _site(self, transaction: Transaction, name: bytes, value: bytes) -> None:
        site = rows.site_from(name.decode(), value)
        require(site.state in STATES and site.hosts, f"{site.name} has no state or no host")
        self.states[site.state] += 1
        is_scheduled = transaction.get(site.schedule_key, db=self._tables["schedule"]) == name
        require(is_scheduled, f"{site.name} is not in the schedule")
        is_left_out = site.in_scope and site.schedule_key.startswith(OUT_OF_SCOPE)
        require(not is_left_out, f"{site.name} is wrongly out of scope")

    def _seed_or_watch(self, transaction: Transaction, key: bytes, value: bytes) -> None:
        if key.startswith(watches.TIMERS):
            require(transaction.get(value, db=self._tables["sites"]), "it is the timer of an unknown site")
        elif key.startswith(watches.PREFIX):
            site, watch = unpack(tuple[str, Watch], value)
            stored = {transaction.get(it, db=self._tables["seeds"]) for it in watches.keys_of(site, watch)}
            require(stored == {value}, f"the watch on {watch.seed.url} is not in its site's schedule once")
        elif key.startswith(own_settings.PREFIX):
            unpack(own_settings.OwnSettings, value)
        else:
            unpack(Seed, value[8:])

    def _schedule_key(self, transaction: Transaction, key: bytes, name: bytes) -> None:
        value = transaction.get(name, db=self._tables["sites"]) or b""
        require(value.startswith(rows.with_schedule_key(key, b"")), f"it is not the schedule key of {name.decode()}")
