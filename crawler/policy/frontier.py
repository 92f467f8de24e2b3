"""What enters a site's URL queue, what leaves for other sites, and which URL is next."""

from collections import Counter

from crawler.policy.gate import Gate
from crawler.web import media
from crawler.web.domains import registered_domain
from crawler.web.urls import origin_of, over_http
from storage.lane import Lane, Queued
from storage.ledger import Ledger
from storage.records import Entry, Found
from storage.sites.intake import MAX_ENTRY_URLS
from storage.sites.records import Seed, Site

MIN_QUEUE_LIMIT = 100_000  # or twice the budget of a visit
MAX_REDIRECTS = 10
MAX_MOVED_SEEDS = 100
MAX_REMEMBERED = 20_000  # links met in this turn, which spare the store a question
MAX_PASSED_OVER = 10_000  # URLs of one lane in one turn, such as those of an origin that is down


class Frontier:
    def __init__(self, site: Site, ledger: Ledger, gate: Gate, budget: int) -> None:
        self._site, self._ledger, self._gate = site, ledger, gate
        self._queue_limit = max(MIN_QUEUE_LIMIT, 2 * budget)
        self._met: set[str] = set()
        self._reported: Counter[str] = Counter()  # URLs, by other site
        self._passed_over: Counter[Lane] = Counter()
        tally = ledger.state.tally
        self._lead = tally.first_fetches - tally.rechecks

    def offer_entries(self, seeds: list[Seed]) -> None:
        for seed in seeds:
            works_over_http = (
                seed.try_http and self._ledger.state.tally.answered and self._ledger.has_seen(over_http(seed.url))
            )
            if not works_over_http:
                self.offer(Entry(seed.url, is_seed=True, hops=seed.hops, try_http=seed.try_http))
        if self._site.entry_urls and not seeds:
            self.offer(Entry(origin_of(self._site.entry_urls[0]).text + "/"))
        for url in self._site.entry_urls:
            self.offer(Entry(url))

    def offer(self, entry: Entry) -> None:
        if self._ledger.has_seen(entry.url):
            return
        if reason := self._gate.early_refusal(entry):
            self._skip(reason)
        elif self._ledger.state.queued >= self._queue_limit and not entry.is_seed:
            self._skip("queue full")
        else:
            self._ledger.enqueue(entry)

    def follow_links(self, urls: list[str], depth: int) -> None:
        if len(self._met) > MAX_REMEMBERED:
            self._met.clear()
            self._reported.clear()
        self._gate.permissions.renew_early_effort()
        elsewhere: dict[str, list[str]] = {}
        for url in urls:
            if url in self._met:
                continue
            self._met.add(url)
            site = origin_of(url).site
            if site == self._site.name:
                self.offer(Entry(url, depth))
            elif media.names_other_type(url):
                self._skip("media type")
            elif self._reported[site] >= MAX_ENTRY_URLS:
                self._skip("enough entries to that site")
            else:
                self._reported[site] += 1
                elsewhere.setdefault(site, []).append(url)
        for site_urls in elsewhere.values():
            self._report(site_urls)

    def follow_redirect(self, entry: Entry, target: str) -> None:
        """A redirect keeps its depth, and a seed's takes the scope along."""
        is_here = origin_of(target).site == self._site.name
        if entry.hops >= MAX_REDIRECTS:
            self._skip("too many redirects")
        elif is_here:
            moved = self._ledger.state.moved_seeds
            if entry.is_seed and target not in moved and len(moved) < MAX_MOVED_SEEDS:
                moved.append(target)
                self._gate.scope.widen(target)
            self.offer(Entry(target, entry.depth, entry.is_seed, entry.hops + 1))
        elif entry.is_seed:
            self._report([target], seed_hops=entry.hops + 1)
        else:
            self.follow_links([target], entry.depth)

    def fall_back_to_http(self, queued: Queued) -> None:
        self._ledger.forget(queued)
        self.offer(Entry(over_http(queued.entry.url), is_seed=True))

    def take(self) -> Queued | None:
        """New URLs and rechecks by turns, so that they share the budget."""
        fresh, rechecks = self._ledger.fresh, self._ledger.rechecks
        for lane in (rechecks, fresh) if self._lead > 0 else (fresh, rechecks):
            if self._passed_over[lane] < MAX_PASSED_OVER and (queued := lane.take()):
                return queued
        return None

    def requested(self, queued: Queued) -> None:
        self._lead += 1 if self._ledger.is_fresh(queued) else -1

    def drop(self, queued: Queued, reason: str) -> None:
        """A URL that was fetched before stays, for a later visit to look at again."""
        self._skip(reason)
        if self._ledger.is_fresh(queued):
            self._ledger.forget(queued)
        else:
            self._ledger.mark_fetched(queued)
            self.pass_over(queued)

    def pass_over(self, queued: Queued) -> None:
        """Leaves the URL in the queue for a later turn."""
        self._passed_over[self._ledger.lane_of(queued)] += 1

    def _skip(self, reason: str) -> None:
        self._ledger.batch.counters.count_skipped(reason)

    def _report(self, urls: list[str], seed_hops: int = 0) -> None:
        hosts = list(dict.fromkeys(origin_of(url).host for url in urls))
        site, domain = origin_of(urls[0]).site, registered_domain(hosts[0])
        self._ledger.report(Found(site, domain, hosts, urls, self._site.domain, seed_hops))
