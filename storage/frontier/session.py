"""One site's part of its shard, as a visit sees it: what is stored, overlaid with what awaits the next commit."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from msgspec.structs import asdict, replace

from storage.counters import Counters, Skip
from storage.db.encoding import pack, unpack
from storage.db.keys import HASH_BYTES, hash_of, number
from storage.errors import DamagedBody
from storage.frontier.batch import ABSENT, Batch
from storage.frontier.committed import Committed
from storage.frontier.keys import (
    BACK,
    DEFERRED,
    DEFERRED_RANK,
    FETCHED,
    FRONT,
    LEVELS,
    MAX_RANK,
    NEW,
    PROFILE,
    PROVISIONAL,
    READ_IN,
    READING,
    SITEMAPS,
    TEXT,
    UNREAD,
    VISIT_STATE,
    WAITING,
    WAITING_MARKS,
)
from storage.frontier.profile import Profile
from storage.frontier.records import FoundLinks, LastReading, Queued, QueueEntry, TextOwner, Urgency, Worth
from storage.frontier.scores import highest_first, is_higher
from storage.frontier.site_state import RobotsFile, SiteState, VisitState, VisitStats
from storage.frontier.url_queue import HEAD_ENTRIES, UrlQueue
from storage.pages import bodies
from storage.pages.records import Body, Page, PutPage, Removal, Revision, StoredPage

NO_BODY = Body("none", b"", 0)  # of a page that a plug-in does not keep
MAX_REFUSED_BY_PLUGIN = 100_000  # that are remembered, for `why`
_POSITION_BYTES = 8
_FIRST_DEFERRED, _LAST = DEFERRED_RANK.to_bytes(2), b"\xff" * 32
_RECORD_OVERHEAD = 300


def _sitemap_hash(url: str) -> bytes:
    """In the seen set, where the same URL may stand as a page too."""
    return hash_of(f"sitemap {url}")


class SiteSession:
    """A URL that is seen stands in exactly one queue: among the new URLs, or among the fetched ones."""

    def __init__(self, shard: Committed, site: str, visit: int) -> None:
        self._shard, self._site = shard, hash_of(site)
        self.state = shard.state(self._site) or SiteState()
        if self.state.stats.visit != visit:
            self.state.stats = VisitStats(visit, has_backlog=self.state.queued > self.state.deferred)
            self.state.stats.began_empty = not self.state.pages
            self.state.recheck_before, self.state.visits = self.state.next_position, self.state.visits + 1
        visit_state = shard.visit_state(self._site + VISIT_STATE)
        self.visit_state = visit_state if visit_state and visit_state.visit == visit else VisitState(visit)
        self.good_pages = 0  # that it has been given to store
        self.is_checking = False  # so its requests are no part of a visit
        self.max_depth = 0  # below it, a score orders only the URLs of one depth
        self.batch = Batch(self._site, self.state, self.visit_state, seen_journal=shard.seen_journal(self._site))
        self.profile = shard.profile(self._site + PROFILE) or Profile()
        new, fetched, began = self._site + NEW, self._site + FETCHED, number(self.state.recheck_before)
        self.new_urls = UrlQueue(shard, self.batch, new, end=_FIRST_DEFERRED)
        self.deferred_urls = UrlQueue(shard, self.batch, new, start=_FIRST_DEFERRED, end=_LAST)
        self.first_rechecks = UrlQueue(shard, self.batch, fetched + FRONT, end=_LAST)
        self.rechecks_without_level = UrlQueue(shard, self.batch, fetched + b"\0", began[1:], FRONT[1:] + _LAST)
        self.levels = [UrlQueue(shard, self.batch, fetched + bytes([1 + it]), end=began) for it in range(LEVELS)]
        self.deferred_rechecks = UrlQueue(shard, self.batch, fetched, start=DEFERRED, end=DEFERRED + began)
        self.sitemaps = UrlQueue(shard, self.batch, self._site + SITEMAPS, end=_LAST)

    def savepoint(self) -> Callable[[], None]:
        """Returns a function that undoes all later changes, but for the profile's.

        So keep no reference to a field of the two states.
        """
        batch, records = self.batch, (self.state, self.visit_state, self.batch.counters)
        packed, revisions, found = pack(records), len(batch.revisions), len(batch.found)
        batch.undo.clear()

        def roll_back() -> None:
            del batch.revisions[revisions:], batch.found[found:]
            for table, key, old in reversed(batch.undo):
                table[key] = old
                if old is ABSENT:
                    del table[key]
            for record, saved in zip(records, unpack(tuple[SiteState, VisitState, Counters], packed), strict=True):
                for name, value in asdict(saved).items():
                    setattr(record, name, value)
            rechecks = self.first_rechecks, self.rechecks_without_level, *self.levels, self.deferred_rechecks
            for queue in self.new_urls, self.deferred_urls, *rechecks, self.sitemaps:
                queue.reload()

        return roll_back

    def end_turn(self, *, visit_goes_on: bool) -> None:
        self.batch.put(self.batch.states, self._site + VISIT_STATE, self.visit_state if visit_goes_on else None)
        self.save_profile()
        self.batch.is_last = not visit_goes_on

    def save_profile(self) -> None:
        if self.profile.shapes:
            self.batch.put(self.batch.states, self._site + PROFILE, self.profile)

    def has_seen(self, url: str) -> bool:
        return self._seen(self._site + hash_of(url)) is not None

    def has_seen_sitemap(self, url: str) -> bool:
        return self._seen(self._site + _sitemap_hash(url)) is not None

    def is_settled(self, url: str) -> bool:
        """Seen, and not provisional. A URL is provisional while only barren pages link to it (see `yields.py`)."""
        return (mark := self._seen(self._site + hash_of(url))) is not None and mark[:1] != PROVISIONAL

    def are_settled(self, urls: list[str]) -> list[bool]:
        """As `is_settled` for each, with one read of the shard."""
        batch, keys = self.batch, [self._site + hash_of(url) for url in urls]
        marks = {key: self._seen(key) for key in keys if key in batch.seen or key in batch.seen_journal}
        if unknown := [key for key in keys if key not in marks]:
            marks |= (stored := self._shard.seen_among(unknown))
            batch.unseen.update(key for key in unknown if key not in stored)
        return [(mark := marks.get(key)) is not None and mark[:1] != PROVISIONAL for key in keys]

    def is_waiting(self, url: str) -> bool:
        """Queued among the new URLs."""
        return (mark := self._seen(self._site + hash_of(url))) is not None and mark[:1] in WAITING_MARKS

    def is_from_earlier_visit(self, queued: Queued) -> bool:
        """A new URL that an earlier visit queued."""
        return self.is_new(queued) and int.from_bytes(queued.key[-_POSITION_BYTES:]) <= self.state.recheck_before

    def is_of_check(self, queued: Queued) -> bool:
        """The latest check has fetched it, or is going to."""
        is_since = not self.is_new(queued) and int.from_bytes(queued.key[-_POSITION_BYTES:]) > self.state.check_began
        return is_since or bool(queued.entry.urgency)

    def mark_seen(self, url: str, is_seen: bool) -> None:
        self.batch.put(self.batch.seen, self._site + hash_of(url), b"" if is_seen else None)

    def settle(self, url: str) -> None:
        if (mark := self._seen(key := self._site + hash_of(url))) and mark[:1] == PROVISIONAL:
            self.batch.put(self.batch.seen, key, WAITING + mark[1:])

    def enqueue(self, entry: QueueEntry, rank: int | None = None) -> None:
        """Behind all of the same rank, which is the depth unless one is given. An urgent URL goes before all ranks."""
        rank = max(0, min(entry.depth if rank is None else rank, MAX_RANK))
        position = (bytes(2) + FRONT if entry.urgency else rank.to_bytes(2)) + self._next_position()
        if entry.score and rank and not entry.urgency:
            position = self._place_for(entry.score, rank) + position
        mark = PROVISIONAL if entry.source else WAITING
        self.batch.put(self.batch.seen, self._site + hash_of(entry.url), mark + position)
        self.batch.size += _RECORD_OVERHEAD + len(entry.url)
        self.state.queued += 1
        self.put_back(queued := Queued(self._site + NEW + position, entry))
        self.state.deferred += self.is_deferred(queued)

    def raise_score(self, url: str, score: float) -> None:
        """Of a URL that waits among the new ones, unless it has one as high or is at the head already."""
        queued = self.among_new(url)
        if not (queued and is_higher(score, queued.entry.score)) or self.queue_of(queued).is_taken(queued.key):
            return
        if rank := self.rank_of(queued):
            self.requeue(Queued(queued.key, replace(queued.entry, score=score)), rank)

    def is_refused_by_plugin(self, url: str) -> bool:
        return self.has_seen(f"refused {url}")

    def note_refused_by_plugin(self, url: str) -> None:
        if self.state.refused_by_plugin < MAX_REFUSED_BY_PLUGIN:
            self.state.refused_by_plugin += 1
            self.mark_seen(f"refused {url}", True)

    def enqueue_sitemap(self, entry: QueueEntry, *, is_first: bool = False) -> None:
        """Unless it is queued, or this visit has read it. An urgent one is read again, and before all others."""
        key = self._site + _sitemap_hash(entry.url)
        if entry.urgency:
            position = FRONT + FRONT + number(entry.depth) + hash_of(entry.url)
            if self.sitemaps.entry_at(self._site + SITEMAPS + position):
                return
        elif self._seen(key) in (UNREAD, READ_IN + number(self.state.stats.visit)):
            return
        else:
            position = FRONT * is_first + self._next_position()
        self.batch.put(self.batch.seen, key, UNREAD)
        self.batch.size += _RECORD_OVERHEAD + len(entry.url)
        self.state.queued_sitemaps += 1
        self.sitemaps.put(Queued(self._site + SITEMAPS + position, entry))

    def last_reading(self, url: str) -> LastReading | None:
        value = self._seen(self._site + hash_of(f"reading {url}"))
        return unpack(LastReading, value.removeprefix(READING)) if value else None

    def keep_reading(self, url: str, reading: LastReading) -> None:
        self.batch.put(self.batch.seen, self._site + hash_of(f"reading {url}"), READING + pack(reading))

    def finish_sitemap(self, queued: Queued) -> None:
        key = self._site + _sitemap_hash(queued.entry.url)
        self.batch.put(self.batch.seen, key, READ_IN + number(self.state.stats.visit))
        self.state.queued_sitemaps -= 1
        self.sitemaps.remove(queued)

    def is_new(self, queued: Queued) -> bool:
        return queued.key.startswith(self._site + NEW)

    def is_deferred(self, queued: Queued) -> bool:
        return queued.key[HASH_BYTES + 1 :] > _FIRST_DEFERRED  # as DEFERRED is

    def rank_of(self, queued: Queued) -> int:
        """Of a new URL."""
        return int.from_bytes(queued.key[-_POSITION_BYTES - 2 : -_POSITION_BYTES])

    def queue_of(self, queued: Queued) -> UrlQueue:
        if queued.entry.is_sitemap:
            return self.sitemaps
        if self.is_new(queued):
            return self.deferred_urls if self.is_deferred(queued) else self.new_urls
        if (level := self.level_of(queued)) is not None:
            return self.levels[level]
        if self.is_deferred(queued):
            return self.deferred_rechecks
        return self.first_rechecks if self.is_in_front(queued) else self.rechecks_without_level

    def put_back(self, queued: Queued) -> None:
        self.queue_of(queued).put(queued)

    def retry(self, queued: Queued, rank: int) -> None:
        """A new URL goes behind those of the rank, so that others show whether the page or the server is at fault."""
        if self.is_new(queued):
            self.requeue(queued, rank)
        else:
            self.put_back(queued)

    def requeue(self, queued: Queued, rank: int) -> None:
        """Among the new URLs, even if this visit has fetched it. What a check asks for again at once, it waits for."""
        entry, is_settled = queued.entry, self.is_settled(queued.entry.url)
        self._remove(queued)
        is_wanted_now = self.is_checking and not rank
        self.enqueue(replace(entry, urgency=entry.urgency or Urgency.FETCH) if is_wanted_now else entry, rank)
        if is_settled:
            self.settle(entry.url)

    def keep_for_later(self, queued: Queued) -> None:
        """Saves the entry, which is not taken again in this turn."""
        self.batch.put(self.batch.queue, queued.key, queued.entry)

    def mark_fetched(self, queued: Queued, level: int, **outcome: Any) -> Queued:
        """Moves the URL behind all of the level that a later visit will recheck. `outcome` sets fields of its entry."""
        self._remove(queued)
        old = queued.entry
        entry = QueueEntry(old.url, old.depth, old.is_seed, old.hops, source=old.source, is_growing=old.is_growing)
        entry.worth, entry.is_unendorsed, entry.history = old.worth, old.is_unendorsed, old.history
        entry.checked_in, entry.checked_at = self.state.visits, old.checked_at
        entry.score, entry.unkept = old.score, old.unkept
        return self._put_among_fetched(replace(entry, **outcome), bytes([1 + level]) + self._next_position())

    def move_to_front(self, url: str, **changes: Any) -> bool:
        """Moves a URL to the front of this visit's rechecks. False unless it was waiting among the others."""
        queued = self.among_fetched(url)
        queued = self.queue_of(queued).withdraw(queued.key) if queued and not self.is_in_front(queued) else None
        if queued:
            self._put_among_fetched(replace(queued.entry, **changes), FRONT + self._next_position())
        return bool(queued)

    def move_forward(self, queued: Queued, **changes: Any) -> None:
        """A new URL to rank 0, or one that `changes` make urgent to the head of its queue. Not one that is taken."""
        if self.queue_of(queued).is_taken(queued.key):
            return
        self._remove(queued)
        entry = replace(queued.entry, **changes)
        if self.is_new(queued):
            entry.source = "" if self.is_settled(entry.url) else entry.source
            self.enqueue(entry, 0)
        else:
            # A remembered redirect holds the URL's old key.
            self.visit_state.redirects = [it for it in self.visit_state.redirects if it.entry.url != entry.url]
            self._put_among_fetched(entry, FRONT + FRONT + self._next_position())

    def is_in_front(self, queued: Queued) -> bool:
        """Of a recheck or a sitemap: whether it has been put there."""
        return queued.key.startswith(FRONT, HASH_BYTES + 1)

    def level_of(self, queued: Queued) -> int | None:
        """Of a recheck. None if it is in front or deferred, or release 0.1 fetched it."""
        level = queued.key[HASH_BYTES + 1] - 1
        return level if 0 <= level < LEVELS else None

    def refile_recheck(self, queued: Queued, level: int | None) -> None:
        """It keeps its age among the others of that level. None defers it."""
        self._remove(queued)
        prefix = DEFERRED if level is None else bytes([1 + level])
        self._put_among_fetched(queued.entry, prefix + queued.key[-_POSITION_BYTES:])

    def among_new(self, url: str, *, may_search: bool = False) -> Queued | None:
        """A URL that release 0.1 queued is found only by a search of the whole queue."""
        mark, prefix = self._seen(self._site + hash_of(url)), self._site + NEW
        if mark is None or mark[:1] not in WAITING_MARKS:
            return None
        keys = [prefix + mark[1:]] if mark[1:] else self._search_new(url) if may_search else []
        return next((Queued(key, entry) for key in keys if (entry := self.new_urls.entry_at(key))), None)

    def has_page(self, url: str) -> bool:
        """Whether its last fetch gave one, as far as is known."""
        queued = self.among_fetched(url)
        return bool(queued and queued.entry.worth.is_page and not queued.entry.error)

    def among_fetched(self, url: str) -> Queued | None:
        return self.fetched_by_hash(hash_of(url))

    def fetched_by_hash(self, url_hash: bytes) -> Queued | None:
        if not (position := self._seen(self._site + url_hash)) or position[:1] in WAITING_MARKS:
            return None
        key = self._site + FETCHED + position
        entry = self.first_rechecks.entry_at(key)
        return Queued(key, entry) if entry else None

    def take_fetched(self, url: str) -> Queued | None:
        """For a recheck out of its turn, even of a URL that this visit has fetched."""
        if queued := self.among_fetched(url):
            self.queue_of(queued).take_out(queued.key)
        return queued

    def forget(self, queued: Queued) -> None:
        """A later link may queue it again."""
        self._remove(queued)
        self.mark_seen(queued.entry.url, False)

    def revise(self, revision: Revision) -> None:
        if isinstance(revision, PutPage) and revision.body == NO_BODY:
            if revision.keeps_good_page:  # a plug-in has seen only a part of it
                return
            revision = Removal(revision.url, str(Skip.NOT_KEPT))
        self.batch.revisions.append(revision)
        self.good_pages += isinstance(revision, PutPage) and revision.page.is_good
        self.batch.size += _RECORD_OVERHEAD + (len(revision.body.data) if isinstance(revision, PutPage) else 0)

    def text_owner(self, text_hash: int) -> TextOwner | None:
        value = self._seen(self._site + hash_of(f"text {text_hash}"))
        return unpack(TextOwner, value.removeprefix(TEXT)) if value else None

    def keep_text_owner(self, text_hash: int, owner: TextOwner) -> None:
        self.batch.put(self.batch.seen, self._site + hash_of(f"text {text_hash}"), TEXT + pack(owner))

    def latest_content(self, url: str) -> tuple[Page, bytes] | None:
        """Committed or not. None too if the stored body is damaged."""
        for revision in reversed(self.batch.revisions):
            if revision.url == url and isinstance(revision, PutPage):
                return revision.page, bodies.verified(revision.body, revision.page.digest) or b""
        try:
            stored = self.page(url)
        except DamagedBody:
            return None
        return (stored.page, stored.content) if stored else None

    def page_record(self, url: str) -> Page | None:
        """This and the next two see only what is committed."""
        return self._shard.page_record(self._site + hash_of(url))

    def page(self, url: str) -> StoredPage | None:
        return self._shard.page(self._site + hash_of(url))

    def page_records(self, start: bytes, most: int) -> list[tuple[bytes, Page]]:
        return list(islice(self._shard.page_records(self._site, start), most))

    def add_found(self, found: FoundLinks) -> None:
        self.batch.found.append(found)
        self.batch.size += _RECORD_OVERHEAD + sum(map(len, found.urls))

    def count_skipped(self, reason: str, count: int = 1) -> None:
        self.batch.counters.count_skipped(reason, count)
        self.state.stats.nofollow += count * (reason == Skip.NOFOLLOW)
        self.state.stats.forbidden += count * (reason == Skip.ROBOTS)

    def count_request(self, *, is_error: bool) -> None:
        """For a page."""
        for counts in self.state, self.batch.counters:
            counts.requests += 1
            counts.wasted += is_error

    def count_worth(self, worth: Worth, *, is_error: bool) -> None:
        """Of a request that has been counted."""
        self.batch.counters.useful += worth.is_useful
        for counts in self.state, self.batch.counters:
            counts.wasted += worth.is_wasted and not is_error

    def count_error(self, reason: str, words: str) -> None:
        self.batch.counters.count_error(str(reason))
        self.state.stats.last_error = words

    def count_plugin_errors(self, counts: dict[str, int]) -> None:
        """They are not the site's, so none is its last error."""
        for reason, count in counts.items():
            self.batch.counters.count_error(reason, count)

    def robots_file(self, origin: str) -> RobotsFile | None:
        key = self._site + hash_of(origin)
        return self.batch.robots.get(key) or self._shard.robots_file(key)

    def keep_robots_file(self, origin: str, robots_file: RobotsFile) -> None:
        self.batch.put(self.batch.robots, self._site + hash_of(origin), robots_file)
        self.batch.size += len(robots_file.text)

    def _place_for(self, score: float, rank: int) -> bytes:
        """Before or behind all the unscored URLs of the ranks that the score overrules."""
        if rank >= DEFERRED_RANK:
            first, last = DEFERRED_RANK, MAX_RANK
        elif rank < self.max_depth:  # a URL whose links are followed must be found by its shortest way first
            first = last = rank
        else:
            first, last = max(1, self.max_depth), DEFERRED_RANK - 1
        return (first.to_bytes(2) + FRONT if score > 0 else last.to_bytes(2) + BACK) + highest_first(score)

    def _search_new(self, url: str) -> list[bytes]:
        after = prefix = self._site + NEW
        while rows := self._shard.queued(prefix, after, HEAD_ENTRIES):
            if keys := [key for key, entry in rows if entry.url == url]:
                return keys
            after = rows[-1][0]
        return []

    def _put_among_fetched(self, entry: QueueEntry, position: bytes) -> Queued:
        self.batch.put(self.batch.seen, self._site + hash_of(entry.url), position)
        self.put_back(queued := Queued(self._site + FETCHED + position, entry))
        return queued

    def _seen(self, key: bytes) -> bytes | None:
        batch = self.batch
        if key in batch.seen or key in batch.unseen:
            return batch.seen.get(key)
        if key in batch.seen_journal:
            return batch.seen_journal[key]
        if (stored := self._shard.seen(key)) is None:
            batch.unseen.add(key)
        return stored

    def _remove(self, queued: Queued) -> None:
        if self.is_new(queued):
            self.state.queued -= 1
            self.state.deferred -= self.is_deferred(queued)
        self.queue_of(queued).remove(queued)

    def _next_position(self) -> bytes:
        self.state.next_position += 1
        return number(self.state.next_position)
