"""What enters a site's URL queue, what leaves for other sites, and which URL is next."""

from collections import Counter

from crawler.settings.model import Settings
from crawler.visit.gate import Gate
from crawler.web.domains import registered_domain
from crawler.web.url_noise import has_several_ids, undecorated
from crawler.web.urls import origin_of, over_http
from storage.counters import Skip
from storage.frontier.records import Entry, Found
from storage.frontier.session import Ledger
from storage.frontier.url_queue import Lane, Queued
from storage.pages.revisions import Removal
from storage.sites.intake import MAX_ENTRY_URLS
from storage.sites.records import Seed, Site

MIN_QUEUE_LIMIT = 100_000  # or twice the budget of a visit
MAX_REMEMBERED = 20_000  # links met in this turn, which spare the store a question
MAX_PASSED_OVER = 10_000  # URLs of one lane in one turn, such as those of an origin that is down


class Frontier:
    def __init__(self, site: Site, ledger: Ledger, gate: Gate, settings: Settings) -> None:
        self._site, self._ledger, self._gate = site, ledger, gate
        self._queue_limit = max(MIN_QUEUE_LIMIT, 2 * settings.pages_per_visit)
        self._folds = settings.trap_rules  # the spellings of a URL that differ in session ids and tracking
        self._met: set[int] = set()  # by hash, since a URL may be long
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
                self.offer_unseen([Entry(seed.url, is_seed=True, hops=seed.hops, try_http=seed.try_http)])
        if self._site.entry_urls and not seeds:
            self.offer_unseen([Entry(origin_of(self._site.entry_urls[0]).text + "/")])
        self.offer_unseen([Entry(url) for url in self._site.entry_urls])

    def offer_unseen(self, entries: list[Entry]) -> None:
        self.offer([entry for entry in entries if not self._ledger.is_settled(entry.url)])

    def offer(self, entries: list[Entry]) -> None:
        """The links of one page or sitemap, none of them settled."""
        self._gate.permissions.renew_early_effort()
        only_certain = has_several_ids(entry.url for entry in entries)
        for entry in entries:
            if self._ledger.has_seen(entry.url):
                if not entry.source:
                    self._ledger.mark_seen(entry.url, True)  # which ends the doubt
            elif entry.is_seed:
                self._ledger.enqueue(entry)
            else:
                self._admit(entry, undecorated(entry.url, only_certain=only_certain) if self._folds else entry.url)

    def offer_next(self, entry: Entry) -> None:
        """The unseen target of a redirect. The server wants its session id, if it has one."""
        if reason := self._gate.early_refusal(entry):
            self._skip(entry.url, reason)
        else:
            self._ledger.enqueue(entry, 0)

    def sort_links(self, urls: list[str], depth: int) -> list[Entry]:
        """Sends the links to other sites on their way, and returns those to this one that are not settled."""
        if len(self._met) > MAX_REMEMBERED:
            self._met.clear()
            self._reported.clear()
        unseen, elsewhere = [], []
        for url in dict.fromkeys(url for url in urls if hash(url) not in self._met):
            if origin_of(url).site != self._site.name:
                elsewhere.append(url)
            elif self._ledger.is_settled(url):
                self._met.add(hash(url))
            else:
                unseen.append(Entry(url, depth))
        self.lead_elsewhere(elsewhere, depth)
        return unseen

    def lead_elsewhere(self, urls: list[str], depth: int) -> None:
        scope = self._gate.scope
        by_site: dict[str, list[str]] = {}
        for url in urls:
            site = origin_of(url).site
            if reason := Skip.DEPTH if scope.is_too_deep(depth) else scope.refusal_anywhere(url):
                self._skip(url, reason)
            elif self._reported[site] >= MAX_ENTRY_URLS:
                self._skip(url, Skip.ENOUGH_ENTRIES)
            else:
                self._met.add(hash(url))
                self._reported[site] += 1
                by_site.setdefault(site, []).append(url)
        for site_urls in by_site.values():
            self.report(site_urls)

    def report(self, urls: list[str], seed_hops: int = 0) -> None:
        hosts = list(dict.fromkeys(origin_of(url).host for url in urls))
        site, domain = origin_of(urls[0]).site, registered_domain(hosts[0])
        self._ledger.report(Found(site, domain, hosts, urls, self._site.domain, seed_hops))

    def fall_back_to_http(self, queued: Queued) -> None:
        self._ledger.forget(queued)
        self.offer_unseen([Entry(over_http(queued.entry.url), is_seed=True)])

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
        url = queued.entry.url
        self._met.discard(hash(url))
        self._skip(url, reason)
        if queued.entry.is_sitemap:
            self._ledger.finish_sitemap(queued)
        elif self._ledger.is_fresh(queued):
            self._ledger.forget(queued)
            self._ledger.mark_seen(any_decorated(undecorated(url)), False)
        else:
            if reason == Skip.ROBOTS:
                self._ledger.revise(Removal(url, str(reason)))
            self._ledger.mark_fetched(queued)
            self.pass_over(queued)

    def pass_over(self, queued: Queued) -> None:
        """Leaves the URL in the queue for a later turn."""
        self._passed_over[self._ledger.lane_of(queued)] += 1

    def _admit(self, entry: Entry, plain: str) -> None:
        is_decorated = plain != entry.url
        if is_decorated and (self._ledger.has_seen(plain) or self._ledger.has_seen(any_decorated(plain))):
            self._skip(entry.url, Skip.SAME_PAGE)
        elif reason := self._gate.early_refusal(entry):
            self._skip(entry.url, reason)
        elif self._ledger.state.queued >= self._queue_limit:
            self._skip(entry.url, Skip.QUEUE_FULL)
        else:
            self._ledger.enqueue(entry)
            if is_decorated:
                self._ledger.mark_seen(any_decorated(plain), True)

    def _skip(self, url: str, reason: str) -> None:
        """Counts the URL once. It is looked at again only if another page's link to it may fare better."""
        mark = hash((url, reason)) if reason in (Skip.DEPTH, Skip.TRAP) else hash(url)
        if mark not in self._met:
            self._met.add(mark)
            self._ledger.count_skipped(reason)


def any_decorated(plain_url: str) -> str:
    """Stands in the seen set for all spellings with a session id or tracking. No queued URL has a fragment."""
    return plain_url + "#"
