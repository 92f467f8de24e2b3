"""Why a URL was or was not fetched, from what the crawl directory holds."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler import text
from crawler.explain.evidence import Evidence
from crawler.explain.referrers import Referrer, ReferrerSearch
from crawler.explain.refusals import Finding, Refusals
from crawler.explain.watches import watch_on
from crawler.page.http import ErrorKind
from crawler.rules import yields
from crawler.settings.model import Settings
from crawler.visit.history import LEVELS
from crawler.visit.redirects import MAX_REDIRECTS
from crawler.web.endless_urls import Suspicion, suspicion_of
from crawler.web.links import MAX_LINKS
from crawler.web.shapes import GROWING, shapes_of
from crawler.web.url_noise import any_with_noise, without_noise
from crawler.web.urls import normalize, origin_of, target_of
from storage.blocklists import read_blocklists
from storage.counters import Skip
from storage.crawl_time import read_timeline
from storage.pages.records import Page
from storage.reader import View
from storage.sites.records import Site


class Answer(NamedTuple):
    url: str
    site: str
    stored: bool  # as a 2xx page
    reason: str
    explanation: list[str]


class Explainer:
    def __init__(self, view: View, settings: Settings, wall: float) -> None:
        self._view, self._settings, self._wall = view, settings, wall
        self._now = wall + read_timeline(view.directory).ahead
        self._blocklists = read_blocklists(view.directory.blocklists)

    def answer(self, spellings: list[str]) -> Answer:
        """For the spelling of which most is known."""
        evidence = self._best_known(spellings)
        findings = self._findings(evidence)
        other = evidence if evidence.is_known else self._best_known(_other_spellings(evidence.url))
        if _how_well_known(other) > _how_well_known(evidence):
            hint = Finding("other spelling", f"The crawl has not met this spelling, but knows of {other.url}:")
            findings = [*self._refusals(evidence).all(), hint, *self._findings(other)]
        if watch := [Finding("", it) for it in self._watch(evidence)]:
            is_waiting = findings[0].reason == "not visited"  # for its check, and not for a visit
            findings = [Finding("not visited", "It has not been fetched yet.")] if is_waiting else findings
            findings += watch
        stored = bool(evidence.page and evidence.page.is_good)
        sentences = list(dict.fromkeys(finding.sentence for finding in findings))
        return Answer(evidence.url, evidence.origin.site, stored, str(findings[0].reason), sentences)

    def _best_known(self, urls: Iterable[str]) -> Evidence:
        return max((Evidence(self._view, url) for url in dict.fromkeys(urls)), key=_how_well_known)

    def _refusals(self, evidence: Evidence) -> Refusals:
        return Refusals(evidence, self._view.queue, self._settings.for_site(evidence.origin.site), self._blocklists)

    def _findings(self, evidence: Evidence) -> list[Finding]:
        refusals = self._refusals(evidence)
        site, findings = evidence.site, refusals.all()
        if site is None:
            cause = "no seed names it, and links to it were not met, not followed or past --max-subdomains"
            return findings or [Finding("unknown site", f"Its site is unknown: {cause}; `sitewalk add` adds it.")]
        if (shared := self._view.shared) and site.machine not in (0, shared.machine):
            name = next(machine.name for machine in shared.machines() if machine.id == site.machine)
            elsewhere = Finding("other machine", f"The machine {name} has its site; run `sitewalk why` there.")
            return [*(_of_stored(evidence.page) if evidence.page else ()), *findings, elsewhere]
        is_open = not findings
        if evidence.page:
            findings = [*_of_stored(evidence.page), *findings]
        if wall := evidence.wall:
            at = len(findings) if evidence.page and evidence.page.is_good else 0
            if is_open or any(it.reason == ErrorKind.WALL for it in findings):
                kept = (
                    "Its stored pages are kept. " * bool(evidence.state.pages)
                    + "The refused URLs will be asked for again."
                )
                findings.insert(at, Finding(ErrorKind.WALL, f"Its site answers with {wall.sentence}. {kept}"))
                is_open = True
        if (reading := evidence.session.last_reading(evidence.url)) and reading.is_xml:
            kind = "feed" if reading.kind == "feed" else "sitemap"
            findings.append(
                Finding("not a page", f"It is a {kind}, which is read for its URLs; `sitewalk log` shows when.")
            )
        elif evidence.fetched and (error := evidence.fetched.error):
            reason = evidence.fetched.error_reason or _reason_in_release_0_1(error)
            findings.append(Finding(reason, f"Its last fetch brought no page: {error}."))
        if evidence.gone and not evidence.is_queued:
            removed_for = evidence.gone.marks[-1].removed_for
            findings.append(Finding("deleted", f"Its stored page was deleted, with the reason: {removed_for}."))
        if not findings:
            findings = list(self._of_absent(evidence, site, refusals))
            is_open = findings[0].reason in ("budget", "queued", "error", "site failed", "not visited", "not linked")
        is_scheduled = site.state not in ("blocked", "found") and (is_open or site.state == "failed")
        sentences = [*_rest(evidence), *self._schedule(evidence, site)] if is_scheduled else []
        return findings + [Finding("", sentence) for sentence in sentences]

    def _of_absent(self, evidence: Evidence, site: Site, refusals: Refusals) -> Iterator[Finding]:
        history = site.history
        if evidence.is_queued:
            ahead, entry = evidence.position_in_queue()
            reason = "error" if entry.error else "budget" if history.unfinished and site.state == "done" else "queued"
            tries = f" It was tried {text.counted(max(1, entry.attempts), 'time')}: {entry.error}." * bool(entry.error)
            yield Finding(reason, f"It is queued, behind {text.counted(ahead, 'URL')} of its site.{tries}")
            if entry.score is not None:
                yield Finding("", f"The plug-in has given it the score {entry.score:g}.")
            if yields.expected(evidence.session.profile, names := yields.shapes_in(entry).names).is_poor:
                yield Finding("", f"It is deferred, since URLs like it have brought little; its shape is {names[-1]}")
        elif evidence.fetched:
            yield Finding("queued", "It has no stored page, and is asked for again at a later visit to its site.")
        elif evidence.is_sitemap or (evidence.robots and target_of(evidence.url) == "/robots.txt"):
            yield Finding(
                "not a page", "robots.txt, sitemaps and feeds are read, not stored; `sitewalk log` shows when."
            )
        elif not evidence.state.stats.answered and not evidence.state.pages and site.state == "failed":
            yield Finding("site failed", "No page of its site has been fetched.")
        elif not evidence.state.next_position or evidence.url in [it.url for it in self._view.queue.seeds(site)]:
            yield Finding("not visited", "It waits for a visit to its site.")
        else:
            yield self._of_unqueued(evidence, refusals)

    def _of_unqueued(self, evidence: Evidence, refusals: Refusals) -> Finding:
        plain = without_noise(evidence.url)
        if Evidence(self._view, plain).is_known:
            return Finding(Skip.SAME_PAGE, f"It is {plain} with a session id or tracking, and one spelling is enough.")
        if Evidence(self._view, any_with_noise(plain)).is_known:
            spelling = next((f": {it}" for it in evidence.stored_urls() if without_noise(it) == plain), ".")
            return Finding(Skip.SAME_PAGE, f"A spelling with a session id or tracking was taken in its place{spelling}")
        if evidence.session.is_refused_by_plugin(evidence.url):
            sentence = "The plug-in's score() returned None for the links to it; --recrawl asks the plug-in again."
            return Finding(Skip.PLUGIN, sentence)
        search, left = ReferrerSearch(evidence.shard, evidence.url, self._settings.for_site(evidence.origin.site)), None
        for referrer in search:
            left = self._of_referrer(referrer, refusals) if not (left and referrer.left_for) else left
            if left is None:
                source = f"{referrer.page.url} leads to it"
                earlier = "an earlier filter, block or robots.txt, or a full queue; --recrawl finds it again"
                return _trap(evidence, source) or Finding("dropped", f"{source}, but it was left because of {earlier}.")
        if left or (left := _trap(evidence, None)):
            return left
        pages = f"the {'first ' * search.is_cut_short}{text.counted(search.pages, 'stored page')} of its site"
        unread = evidence.state.queued + evidence.state.queued_sitemaps
        yet = f", though {text.counted(unread, 'queued URL')} may yet bring one" * bool(unread)
        return Finding(
            "not linked",
            f"It was never queued, and no link to it is on {pages}{yet} (sitemaps, other sites and pages "
            "that are not kept were not searched); `sitewalk add` queues it for the next visit.",
        )

    def _of_referrer(self, referrer: Referrer, refusals: Refusals) -> Finding | None:
        source = referrer.page.url
        if referrer.left_for == Skip.TOO_MANY_LINKS:
            sentence = f"{source} seems to link to it, but past its limit of {MAX_LINKS:,} links."
            return Finding(referrer.left_for, sentence)
        if referrer.left_for == Skip.NOFOLLOW:
            return Finding(Skip.NOFOLLOW, f"{source} links to it, but with nofollow.")
        entry = Evidence(self._view, source).fetched
        if entry and referrer.page.redirect_to and entry.hops >= MAX_REDIRECTS:
            return Finding(Skip.TOO_MANY_REDIRECTS, f"{source} leads to it, after {MAX_REDIRECTS} redirects in a row.")
        depth = entry.depth + (not referrer.page.redirect_to) if entry else 0
        return next(iter(refusals.by_url_rules(depth, source)), None)

    def _schedule(self, evidence: Evidence, site: Site) -> Iterator[str]:
        history, state, directory = site.history, evidence.state, self._view.directory
        if shared := self._view.shared:
            history = history.shifted(round(self._now - shared.time()))
        settings = self._settings.for_site(site.name)
        if history.failures and history.last_error and not evidence.wall:
            yield f"Its site's last visit failed: {history.last_error}."
        elif history.unfinished and site.state == "done" and not evidence.page:
            spent = text.counted(history.requests, "request")
            per_visit, per_link = settings.pages_per_visit, settings.pages_per_link
            is_own = site.name in self._settings.of_sites("pages_per_visit")
            flag = "its own pages_per_visit" if is_own else "--pages-per-visit"
            flag = "--pages-per-link" if site.budget(per_visit, per_link) < per_visit else flag
            yield f"Its site's last visit used up its budget of {spent}; raise {flag} to go on now."
        if state.next_request_at > self._now + settings.delay + 1:
            when = self._when(state.next_request_at)
            yield f"Its server may be asked again {when}, because of Retry-After, Crawl-delay or its failures."
        if site.state == "visiting" and directory.is_locked():
            yield "Its site is being visited now."
        elif site.state != "visiting" and history.due_at > self._now:
            yield f"Its site is due {self._when(history.due_at)}."
        elif directory.paused.exists():
            yield "Its site is due, but the crawl is paused."
        else:
            yield f"Its site is due, {'and waits its turn' if directory.is_locked() else 'but no crawl is running'}."

    def _watch(self, evidence: Evidence) -> Iterator[str]:
        if not (evidence.site and (watch := watch_on(self._view, evidence.site, evidence.url, self._wall))):
            return
        wait = watch.next_check.timestamp() - self._wall
        when = f"is {self._when(self._now + wait)}" if wait >= 1 else "is due"
        if watch.every_seconds:
            yield f"It is watched every {text.exact_duration(watch.every_seconds)}; its next check {when}."
        else:
            yield f"It is to be fetched out of turn; that {when}."
        if error := evidence.site.history.check_error:
            yield f"Its site's last check failed: {error}."

    def _when(self, moment: float) -> str:
        return f"in {text.duration(moment - self._now)}, at {text.timestamp(moment - self._now + self._wall)}"


def _of_stored(page: Page) -> Iterator[Finding]:
    fetched = f"It was fetched at {text.timestamp(page.fetched_at)}"
    if page.redirect_to:
        yield Finding("redirect", f"{fetched}, and redirects with {page.status} to {page.redirect_to}")
    elif not page.is_good:
        yield Finding(f"http {page.status}", f"{fetched}, and its server answered {page.status}.")
    elif page.soft_404:
        yield Finding("soft 404", f"{fetched}, but only says that there is no such page: only `export --all` gives it.")
    elif "noindex" in page.all_directives:
        yield Finding("noindex", f"{fetched} and is stored, but it is marked noindex: only `export --all` gives it.")
    else:
        yield Finding("stored", f"{fetched} and is stored, with status {page.status}.")
    if page.is_good and (asked := [directive for directive in page.all_directives if directive != "noindex"]):
        yield Finding("", f"Its owner asks for: {', '.join(asked)}.")
    if page.truncated:
        yield Finding("", "Its body is cut short, at --max-page-size or by its server.")


def _rest(evidence: Evidence) -> Iterator[str]:
    if evidence.recheck and (level := evidence.session.level_of(evidence.recheck)) is not None:
        visits = evidence.recheck.entry.checked_in + LEVELS[level].rest - evidence.state.visits
        cause = "it keeps failing" if evidence.recheck.entry.misses else "its rechecks have brought little"
        if visits > 1:
            yield f"It rests for up to {visits:.0f} more visits, since {cause}; `sitewalk add --now` asks at once."


def _trap(evidence: Evidence, source: str | None) -> Finding | None:
    profile = evidence.session.profile
    family = yields.dry_family(profile, shapes_of(evidence.url).names)
    if not family and suspicion_of(evidence.url) == Suspicion.GROWING:
        family = yields.dry_family(profile, GROWING.names)
    if not family:
        return None
    rule = f"{yields.BARREN_SUSPECT_PAGES} or more pages in a row had no new text, and its family is {family}"
    left = f"{source}, but the trap rule left it" if source else "The trap rule left URLs like it"
    return Finding(Skip.TRAP, f"{left}: {rule}; --no-trap-rules with --recrawl goes on.")


def _reason_in_release_0_1(error: str) -> str:
    """Its records hold no reason, and only this sentence of its own stands for a type."""
    return Skip.MEDIA_TYPE if re.fullmatch(r"its type, \S+, is not among --types", error) else "error"


def _how_well_known(evidence: Evidence) -> tuple[bool, ...]:
    return evidence.page is not None, evidence.is_known, bool(evidence.robots and not evidence.robots.failure)


def _other_spellings(url: str) -> Iterator[str]:
    """The URL itself, then those that people take for the same."""
    origin, target = origin_of(url), target_of(url)
    slashed = target if "?" in target else target.removesuffix("/") if target.endswith("/") else target + "/"
    scheme, _, authority = origin.text.partition("://")
    for host in authority, origin.site, f"www.{origin.site}":
        for each in scheme, "https", "http":
            yield from filter(None, (normalize(f"{each}://{host}{it}") for it in (target, slashed)))
