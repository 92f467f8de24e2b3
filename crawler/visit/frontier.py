"""What enters a site's URL queue, what leaves for other sites, and which URL is next."""

from collections import Counter

from crawler.settings.model import Settings
from crawler.visit.gate import Gate
from crawler.web.domains import registered_domain
from crawler.web.url_noise import has_several_ids, without_noise
from crawler.web.urls import origin_of, over_http
from storage.counters import Skip
from storage.frontier.records import FoundLinks, QueueEntry
from storage.frontier.session import SiteSession
from storage.frontier.url_queue import Queued, UrlQueue
from storage.pages.revisions import Removal
from storage.sites.intake import MAX_ENTRY_URLS
from storage.sites.records import Seed, Site

MIN_QUEUE_LIMIT = 100_000  # or twice the budget of a visit
MAX_REMEMBERED = 20_000  # links met in this turn, which spare the store a question
MAX_PASSED_OVER = 10_000  # URLs of one lane in one turn, such as those of an origin that is down


class Frontier:
    def __init__(self, site: Site, session: SiteSession, gate: Gate, settings: Settings) -> None:
        self._site, self._session, self._gate = site, session, gate
        self._queue_limit = max(MIN_QUEUE_LIMIT, 2 * settings.pages_per_visit)
        self._folds = settings.trap_rules  # the spellings of a URL that differ in session ids and tracking
        self._met: set[int] = set()  # by hash, since a URL may be long
        self._reported: Counter[str] = Counter()  # URLs, by other site
        self._passed_over: Counter[UrlQueue] = Counter()
        stats = session.state.stats
        self._lead = stats.first_fetches - stats.rechecks

    def offer_entries(self, seeds: list[Seed]) -> None:
        for seed in seeds:
            works_over_http = (
                seed.try_http and self._session.state.stats.answered and self._session.has_seen(over_http(seed.url))
            )
            if not works_over_http:
                self.offer_unseen([QueueEntry(seed.url, is_seed=True, hops=seed.hops, try_http=seed.try_http)])
        if self._site.entry_urls and not seeds:
            self.offer_unseen([QueueEntry(origin_of(self._site.entry_urls[0]).text + "/")])
        self.offer_unseen([QueueEntry(url) for url in self._site.entry_urls])

    def offer_unseen(self, entries: list[QueueEntry]) -> None:
        self.offer([entry for entry in entries if not self._session.is_settled(entry.url)])

    def offer(self, entries: list[QueueEntry]) -> None:
        """The links of one page or sitemap, none of them settled."""
        self._gate.robots_files.renew_early_effort()
        only_certain = has_several_ids(entry.url for entry in entries)
        for entry in entries:
            if self._session.has_seen(entry.url):
                if not entry.source:
                    self._session.mark_seen(entry.url, True)  # which ends the doubt
            elif entry.is_seed:
                self._session.enqueue(entry)
            else:
                self._admit(entry, without_noise(entry.url, only_certain=only_certain) if self._folds else entry.url)

    def offer_next(self, entry: QueueEntry) -> None:
        """The unseen target of a redirect. The server wants its session id, if it has one."""
        if reason := self._gate.early_refusal(entry):
            self._skip(entry.url, reason)
        else:
            self._session.enqueue(entry, 0)

    def sort_links(self, urls: list[str], depth: int) -> list[QueueEntry]:
        """Sends the links to other sites on their way, and returns those to this one that are not settled."""
        if len(self._met) > MAX_REMEMBERED:
            self._met.clear()
            self._reported.clear()
        unseen, elsewhere = [], []
        for url in dict.fromkeys(url for url in urls if hash(url) not in self._met):
            if origin_of(url).site != self._site.name:
                elsewhere.append(url)
            elif self._session.is_settled(url):
                self._met.add(hash(url))
            else:
                unseen.append(QueueEntry(url, depth))
        self.offer_external(elsewhere, depth)
        return unseen

    def offer_external(self, urls: list[str], depth: int) -> None:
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
        self._session.report(FoundLinks(site, domain, hosts, urls, self._site.domain, seed_hops))

    def fall_back_to_http(self, queued: Queued) -> None:
        self._session.forget(queued)
        self.offer_unseen([QueueEntry(over_http(queued.entry.url), is_seed=True)])

    def take(self) -> Queued | None:
        """New URLs and rechecks by turns, so that they share the budget."""
        new_urls, rechecks = self._session.new_urls, self._session.rechecks
        for lane in (rechecks, new_urls) if self._lead > 0 else (new_urls, rechecks):
            if self._passed_over[lane] < MAX_PASSED_OVER and (queued := lane.take()):
                return queued
        return None

    def requested(self, queued: Queued) -> None:
        self._lead += 1 if self._session.is_new(queued) else -1

    def drop(self, queued: Queued, reason: str) -> None:
        """A URL that was fetched before stays, for a later visit to look at again."""
        url = queued.entry.url
        self._met.discard(hash(url))
        self._skip(url, reason)
        if queued.entry.is_sitemap:
            self._session.finish_sitemap(queued)
        elif self._session.is_new(queued):
            self._session.forget(queued)
            self._session.mark_seen(any_with_noise(without_noise(url)), False)
        else:
            if reason == Skip.ROBOTS:
                self._session.revise(Removal(url, str(reason)))
            self._session.mark_fetched(queued)
            self.pass_over(queued)

    def pass_over(self, queued: Queued) -> None:
        """Leaves the URL in the queue for a later turn."""
        self._passed_over[self._session.queue_of(queued)] += 1

    def _admit(self, entry: QueueEntry, plain: str) -> None:
        has_noise = plain != entry.url
        if has_noise and (self._session.has_seen(plain) or self._session.has_seen(any_with_noise(plain))):
            self._skip(entry.url, Skip.SAME_PAGE)
        elif reason := self._gate.early_refusal(entry):
            self._skip(entry.url, reason)
        elif self._session.state.queued >= self._queue_limit:
            self._skip(entry.url, Skip.QUEUE_FULL)
        else:
            self._session.enqueue(entry)
            if has_noise:
                self._session.mark_seen(any_with_noise(plain), True)

    def _skip(self, url: str, reason: str) -> None:
        """Counts the URL once. It is looked at again only if another page's link to it may fare better."""
        mark = hash((url, reason)) if reason in (Skip.DEPTH, Skip.TRAP) else hash(url)
        if mark not in self._met:
            self._met.add(mark)
            self._session.count_skipped(reason)


def any_with_noise(plain_url: str) -> str:
    """Stands in the seen set for all spellings with a session id or tracking. No queued URL has a fragment."""
    return plain_url + "#"
