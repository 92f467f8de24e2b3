"""What enters a site's URL queue, and what leaves for other sites."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from crawler.page.http import ANSWERED_KINDS, ErrorKind
from crawler.rules import yields
from crawler.rules.block_index import Blocks
from crawler.rules.rule import Link, Refusal, SiteContext, Verdict
from crawler.rules.url_rules import judge
from crawler.visit.history import EVERY_VISIT
from crawler.visit.order import Order
from crawler.visit.robots import RobotsFiles
from crawler.web.domains import registered_domain
from crawler.web.links import Links
from crawler.web.resolved_links import ResolvedLinks
from crawler.web.seed_spellings import spellings, www_spellings
from crawler.web.url_noise import any_with_noise, has_several_ids, without_noise
from crawler.web.urls import origin_of, over_http
from storage.counters import Skip
from storage.frontier.keys import DEFERRED_RANK
from storage.frontier.records import FoundLinks, Queued, QueueEntry, Urgency
from storage.frontier.scores import is_higher
from storage.frontier.session import SiteSession
from storage.pages.records import Removal
from storage.sites.records import MAX_ENTRY_URLS, Seed

MIN_QUEUE_LIMIT = 100_000  # or twice the budget of a visit
MAX_REMEMBERED = 20_000  # links met in this turn, which spare the store a question


class Frontier:
    def __init__(self, session: SiteSession, site: SiteContext, robots: RobotsFiles, now: float) -> None:
        self.session, self.settings, self._robots = session, site.settings, robots
        self.site = replace(site, robots_for=robots.rules_within_effort)
        # What this turn happens to know of another site must not decide whether that site is found.
        self._elsewhere = replace(site, blocks=Blocks(), robots_for=lambda _: None)
        self.has_postponed = False  # a URL waits for a later turn
        self._bare_seeds: dict[str, str] = {}  # the seeds without a scheme, by each of their spellings
        self._queue_limit = max(MIN_QUEUE_LIMIT, 2 * site.settings.pages_per_visit)
        self._met: set[int] = set()  # by hash, since a URL may be long
        self._reported: Counter[tuple[str, bool]] = Counter()  # URLs, by other site and whether they were endorsed
        self._best_reported: dict[str, float | None] = {}  # the score, by other site
        self.resolved_links = ResolvedLinks()
        self.order = Order(self.site, now)
        session.max_depth = site.settings.max_depth or 0

    def is_own(self, url: str) -> bool:
        return origin_of(url).site == self.site.record.name

    def forget_links(self) -> None:
        self._met.clear()
        self._reported.clear()
        self._best_reported.clear()

    def offer_entries(self, seeds: list[Seed]) -> None:
        session, entry_urls = self.session, self.site.record.entry_urls
        for seed in seeds:
            urls = self.spellings_of(seed)
            is_under_www = seed.try_http and session.state.pages and any(map(session.has_seen, www_spellings(seed.url)))
            if not (is_under_www or (session.state.stats.answered and any(map(session.has_seen, urls)))):
                self.offer_unseen([QueueEntry(seed.url, is_seed=True, hops=seed.hops)])
        if entry_urls and not seeds:
            self.offer_unseen([QueueEntry(origin_of(entry_urls[0]).text + "/")])
        self.offer_unseen([QueueEntry(url) for url in entry_urls])

    def spellings_of(self, seed: Seed) -> list[str]:
        """Empty for a seed with a scheme. If one of them cannot be reached, the next is tried from now on."""
        urls = spellings(seed.url) if seed.try_http else []
        self._bare_seeds |= dict.fromkeys(urls, seed.url)
        return urls

    def offer_unseen(self, entries: list[QueueEntry]) -> None:
        self.offer([entry for entry in entries if not self.session.is_settled(entry.url)])

    def offer(self, entries: list[QueueEntry]) -> None:
        """The links of one page or sitemap, none of them settled."""
        self._robots.renew_effort()
        only_certain = has_several_ids(entry.url for entry in entries)
        for entry in entries:
            if self.session.has_seen(entry.url):
                if not entry.source:
                    self.session.settle(entry.url)
            elif entry.is_seed:
                self.session.enqueue(entry)
            elif self.settings.trap_rules:
                self._admit(entry, without_noise(entry.url, only_certain=only_certain))
            else:
                self._admit(entry, entry.url)

    def offer_next(self, entry: QueueEntry) -> None:
        """The unseen target of a redirect. The server wants its session id, if it has one."""
        if not isinstance(self.judge(Link.of(entry)), Refusal):
            self.session.enqueue(entry, 0)

    def take_scores(self, scores: Mapping[str, float | None]) -> dict[str, float]:
        """Moves the URLs that are queued already, and returns the scores of those that the plug-in has not refused."""
        session, admitted = self.session, {url: score for url, score in scores.items() if score is not None}
        for url in scores:
            if not self.is_own(url):
                if url not in admitted:
                    self._skip(url, Refusal(Skip.PLUGIN, depends_on_referrer=True))
            elif url in admitted:
                session.raise_score(url, admitted[url])
            elif not (session.has_seen(url) or session.is_refused_by_plugin(url)):
                session.note_refused_by_plugin(url)
                self._skip(url, Refusal(Skip.PLUGIN, depends_on_referrer=True))
        return admitted

    def sort_links(self, links: Links, depth: int) -> tuple[list[QueueEntry], int]:
        """Sends the links to other sites on their way, and returns those to this one that are not settled.

        The number is of its links within the site that are rare enough to be no part of a menu.
        """
        if len(self._met) > MAX_REMEMBERED:
            self.forget_links()
        unseen, met, scores = [], self._met, links.scores or {}
        own: list[str] = []
        external: list[str] = []
        for url in dict.fromkeys([url for url in links.urls if hash(url) not in met]):
            (own if self.is_own(url) else external).append(url)
        for url, is_settled in zip(own, self.session.are_settled(own), strict=True):
            if is_settled:
                met.add(hash(url))
            else:
                unseen.append(QueueEntry(url, depth, is_unendorsed=url in links.unendorsed, score=scores.get(url)))
        if scores:
            self._report_higher(scores, depth, links.unendorsed)
        if external:
            self.offer_external([it for it in external if it not in links.unendorsed], depth, scores)
            self.offer_external([it for it in external if it in links.unendorsed], depth, scores, is_endorsed=False)
        return unseen, len(own)

    def offer_external(
        self, urls: list[str], depth: int, scores: Mapping[str, float] = {}, *, is_endorsed: bool = True
    ) -> None:
        """A link that is not endorsed lets its site be found, and earns it no credit."""
        by_site: dict[str, list[str]] = {}
        for url in sorted(urls, key=lambda it: -scores.get(it, 0)) if scores else urls:
            # A later link to the same URL may be endorsed.
            mark = hash(url) if is_endorsed else hash((url, is_endorsed))
            if mark in self._met:
                continue
            if self._reported[site := origin_of(url).site, is_endorsed] >= MAX_ENTRY_URLS:
                self.session.count_skipped(Skip.ENOUGH_ENTRIES)
            elif isinstance(self.judge(Link(url, "external", depth)), Refusal):
                continue
            else:
                self._reported[site, is_endorsed] += 1
                by_site.setdefault(site, []).append(url)
            self._met.add(mark)
        for site_urls in by_site.values():
            self.report(site_urls, is_endorsed=is_endorsed, score=scores.get(site_urls[0]))

    def report(
        self,
        urls: list[str],
        seed_hops: int = 0,
        *,
        is_endorsed: bool = True,
        is_urgent: bool = False,
        score: float | None = None,
    ) -> None:
        """URLs of one other site, to the site queue."""
        hosts = list(dict.fromkeys(origin_of(url).host for url in urls))
        site, domain = origin_of(urls[0]).site, registered_domain(hosts[0])
        from_domain = self.site.record.domain if is_endorsed else domain
        self.session.add_found(FoundLinks(site, domain, hosts, urls, from_domain, seed_hops, is_urgent, score))
        if is_higher(score, self._best_reported.get(site)):
            self._best_reported[site] = score

    def try_other_spelling(self, queued: Queued, kind: ErrorKind, now: float) -> bool:
        """For a URL whose origin cannot be reached. True if it is a seed without a scheme, and another takes its place.

        If none can be reached, the one over http without www. stays in the queue, and its failure is the site's.
        """
        session, url = self.session, queued.entry.url
        if not (queued.entry.is_seed and (seed := self._bare_seeds.get(url))):
            return False
        # Port 80 of a server whose certificate is for www. often has only a redirect, or a default page.
        is_www_likely = "certificate" in self._failure_at(seed, now) and not session.among_fetched(over_http(seed))
        urls = spellings(seed, is_www_likely=is_www_likely)
        if not session.is_new(queued):
            if kind == ErrorKind.NO_SUCH_HOST:  # the site has left the host at which it was crawled
                untried = [it for it in urls if origin_of(it).host != origin_of(url).host]
                self.offer_unseen([QueueEntry(it, is_seed=True) for it in untried[:1] if not self._failure_at(it, now)])
            return False
        other = next((it for it in urls[urls.index(url) + 1 :] if not self._failure_at(it, now)), over_http(seed))
        if other != url:
            session.forget(queued)
            self.offer_unseen([QueueEntry(other, is_seed=True, urgency=queued.entry.urgency)])
        return other != url

    def skip(self, queued: Queued) -> None:
        """Leaves a URL whose origin is closed. It is no longer urgent, or each check would try it again."""
        session = self.session
        if not queued.entry.urgency:
            session.queue_of(queued).skip(queued)
            return
        plain = Queued(queued.key, replace(queued.entry, urgency=Urgency.NONE))
        if queued.entry.is_sitemap:
            session.finish_sitemap(queued)
        elif session.is_new(queued):
            session.requeue(plain, max(1, queued.entry.depth))
        else:
            session.refile_recheck(plain, EVERY_VISIT)

    def _failure_at(self, url: str, now: float) -> str:
        """The words for why its origin cannot be reached, if it cannot."""
        failure = self._robots.file(origin_of(url).text, now).failure
        return failure[1] if failure and failure[0] not in ANSWERED_KINDS else ""

    def drop(self, queued: Queued, refusal: Refusal) -> None:
        """A URL that was fetched before stays, for a later visit to look at again, unless another spelling does."""
        session, url = self.session, queued.entry.url
        self._met.discard(hash(url))
        self._skip(url, refusal)
        if queued.entry.is_sitemap:
            session.finish_sitemap(queued)
        elif session.is_new(queued):
            session.forget(queued)
            session.mark_seen(any_with_noise(without_noise(url)), False)
        elif refusal.reason == Skip.OTHER_SPELLING:
            session.forget(queued)
            session.revise(Removal(url, str(refusal.reason)))
        else:
            if refusal.reason == Skip.ROBOTS:
                session.revise(Removal(url, str(refusal.reason)))
            session.mark_fetched(queued, EVERY_VISIT)
        self._offer_instead(queued.entry, refusal)

    def judge(self, link: Link) -> Verdict:
        if isinstance(verdict := judge(link, self._elsewhere if link.kind == "external" else self.site), Refusal):
            self._skip(link.url, verdict)
        return verdict

    def _report_higher(self, scores: Mapping[str, float], depth: int, unendorsed: set[str]) -> None:
        """A site's best link so far is reported again, even if the URL or enough others have been."""
        for url in sorted(scores, key=lambda it: -scores[it]):
            best = self._best_reported.get(origin_of(url).site)
            is_best = best is not None and scores[url] > best
            if is_best and not isinstance(self.judge(Link(url, "external", depth)), Refusal):
                self.report([url], is_endorsed=url not in unendorsed, score=scores[url])

    def _admit(self, entry: QueueEntry, plain: str) -> None:
        session, has_noise = self.session, plain != entry.url
        if has_noise and (session.has_seen(plain) or session.has_seen(any_with_noise(plain))):
            self._skip(entry.url, Refusal(Skip.SAME_PAGE))
        elif isinstance(rank := self.judge(Link.of(entry)), Refusal):
            self._offer_instead(entry, rank)
        elif self._is_full(entry, rank):
            self._skip(entry.url, Refusal(Skip.QUEUE_FULL))
        else:
            session.enqueue(entry, rank)
            if has_noise:
                session.mark_seen(any_with_noise(plain), True)

    def _is_full(self, entry: QueueEntry, rank: int) -> bool:
        """Junk piles up behind the rest, so a good shape and a score above 0 have room beyond the limit."""
        state = self.session.state
        if rank >= DEFERRED_RANK and state.deferred >= self._queue_limit // 2:
            return True
        if state.queued < self._queue_limit:
            return False
        if state.queued >= 2 * self._queue_limit:
            return True
        return not ((entry.score or 0) > 0 or yields.is_proven(self.session.profile, yields.shapes_in(entry).names))

    def _offer_instead(self, entry: QueueEntry, refusal: Refusal) -> None:
        if refusal.instead:
            instead = QueueEntry(refusal.instead, entry.depth, hops=1, source=entry.source, urgency=entry.urgency)
            self.offer_unseen([replace(instead, score=entry.score)])

    def _skip(self, url: str, refusal: Refusal) -> None:
        """Counts the URL once. It is looked at again only if another page's link to it may fare better."""
        mark = hash((url, refusal.reason)) if refusal.depends_on_referrer else hash(url)
        if mark not in self._met:
            self._met.add(mark)
            self.session.count_skipped(refusal.reason)
