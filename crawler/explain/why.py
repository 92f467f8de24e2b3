"""Why a URL was or was not fetched, from what the crawl directory holds."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawler import text
from crawler.explain.evidence import Traces
from crawler.explain.referrers import Lead, LeadSearch
from crawler.explain.refusals import Finding, obstacles
from crawler.rules import trap_detector
from crawler.settings.model import Settings
from crawler.visit.frontier import any_decorated
from crawler.visit.redirects import MAX_REDIRECTS
from crawler.web import patterns
from crawler.web.links import MAX_LINKS
from crawler.web.url_noise import undecorated
from crawler.web.urls import normalize, origin_of, target_of
from storage.counters import Skip
from storage.pages.records import Page
from storage.sites.records import Site
from storage.timeline import read_timeline
from storage.view import View


class Answer(NamedTuple):
    url: str
    site: str
    stored: bool  # as a 2xx page
    reason: str
    explanation: list[str]


class Inquiry:
    def __init__(self, view: View, settings: Settings, wall: float) -> None:
        self._view, self._settings, self._wall = view, settings, wall
        self._now = wall + read_timeline(view.directory).ahead

    def answer(self, spellings: list[str]) -> Answer:
        """For the spelling of which most is known."""
        traces = self._best_known(spellings)
        findings = self._findings(traces)
        twin = traces if traces.is_known else self._best_known(_twins(traces.url))
        if _how_well_known(twin) > _how_well_known(traces):
            hint = Finding("other spelling", f"The crawl has not met this spelling, but knows of {twin.url}:")
            findings = [*obstacles(traces, self._view.queue, self._settings), hint, *self._findings(twin)]
        stored = bool(traces.page and traces.page.is_good)
        sentences = list(dict.fromkeys(finding.sentence for finding in findings))
        return Answer(traces.url, traces.origin.site, stored, str(findings[0].reason), sentences)

    def _best_known(self, urls: Iterable[str]) -> Traces:
        return max((Traces(self._view, url) for url in dict.fromkeys(urls)), key=_how_well_known)

    def _findings(self, traces: Traces) -> list[Finding]:
        site, findings = traces.site, obstacles(traces, self._view.queue, self._settings)
        if site is None:
            cause = "no seed names it, and links to it were not met, not followed or past --max-subdomains"
            return findings or [Finding("unknown site", f"Its site is unknown: {cause}; `sitewalk add` adds it.")]
        if (shared := self._view.shared) and site.machine not in (0, shared.machine):
            name = next(machine.name for machine in shared.machines() if machine.id == site.machine)
            elsewhere = Finding("other machine", f"The machine {name} has its site; run `sitewalk why` there.")
            return [*(_of_stored(traces.page) if traces.page else ()), *findings, elsewhere]
        is_open = not findings
        if traces.page:
            findings = [*_of_stored(traces.page), *findings]
        if traces.fetched and (error := traces.fetched.error):
            reason = Skip.MEDIA_TYPE if "--types" in error else "error"
            findings.append(Finding(reason, f"Its last fetch brought no page: {error}."))
        if traces.gone and not traces.is_queued:
            removed_for = traces.gone.marks[-1].removed_for
            findings.append(Finding("deleted", f"Its stored page was deleted, with the reason: {removed_for}."))
        if not findings:
            findings = list(self._of_absent(traces, site))
            is_open = findings[0].reason in ("budget", "queued", "error", "site failed", "not visited", "not linked")
        is_scheduled = site.state not in ("blocked", "found") and (is_open or site.state == "failed")
        return findings + [Finding("", sentence) for sentence in self._schedule(traces, site) if is_scheduled]

    def _of_absent(self, traces: Traces, site: Site) -> Iterator[Finding]:
        history = site.history
        if traces.is_queued:
            ahead, entry = traces.place_in_queue()
            reason = "error" if entry.error else "budget" if history.unfinished and site.state == "done" else "queued"
            tries = f" It was tried {text.counted(entry.attempts, 'time')}: {entry.error}." * bool(entry.error)
            yield Finding(reason, f"It is queued, behind {text.counted(ahead, 'URL')} of its site.{tries}")
        elif traces.fetched:
            yield Finding("queued", "It has no stored page, and is asked for again at its site's next visit.")
        elif traces.is_sitemap or (traces.robots and target_of(traces.url) == "/robots.txt"):
            yield Finding("not a page", "robots.txt and sitemaps are read, but not stored; `sitewalk log` shows when.")
        elif not traces.state.tally.answered and not traces.state.pages and site.state == "failed":
            yield Finding("site failed", "No page of its site has been fetched.")
        elif not traces.state.next_position or traces.url in [it.url for it in self._view.queue.seeds(site)]:
            yield Finding("not visited", "It waits for a visit to its site.")
        else:
            yield self._of_unqueued(traces)

    def _of_unqueued(self, traces: Traces) -> Finding:
        plain = undecorated(traces.url)
        if Traces(self._view, plain).is_known:
            return Finding(Skip.SAME_PAGE, f"It is {plain} with a session id or tracking, and one spelling is enough.")
        if Traces(self._view, any_decorated(plain)).is_known:
            spelling = next((f": {it}" for it in traces.stored_urls() if undecorated(it) == plain), ".")
            return Finding(Skip.SAME_PAGE, f"A spelling with a session id or tracking was taken in its place{spelling}")
        search, left = LeadSearch(traces.shard, traces.url, self._settings), None
        for lead in search:
            left = self._of_lead(lead) if not (left and lead.left_for) else left
            if left is None:
                source = f"{lead.page.url} leads to it"
                earlier = "an earlier filter, block or robots.txt, or a full queue; --recrawl finds it again"
                return _trap(traces, source) or Finding("dropped", f"{source}, but it was left because of {earlier}.")
        if left or (left := _trap(traces, None)):
            return left
        pages = f"the {'first ' * search.is_cut_short}{text.counted(search.pages, 'stored page')} of its site"
        unread = traces.state.queued + traces.state.queued_sitemaps
        yet = f", though {text.counted(unread, 'queued URL')} may yet bring one" * bool(unread)
        return Finding(
            "not linked",
            f"It was never queued, and no link to it is on {pages}{yet} (sitemaps, other sites and pages of a type "
            "that is not kept were not searched); `sitewalk add` queues it for the next visit.",
        )

    def _of_lead(self, lead: Lead) -> Finding | None:
        source, most = lead.page.url, self._settings.max_depth
        if lead.left_for == Skip.TOO_MANY_LINKS:
            return Finding(lead.left_for, f"{source} seems to link to it, but past its limit of {MAX_LINKS:,} links.")
        if lead.left_for == Skip.NOFOLLOW:
            return Finding(Skip.NOFOLLOW, f"{source} links to it, but with nofollow.")
        entry = Traces(self._view, source).fetched
        if entry and lead.page.redirect_to and entry.hops >= MAX_REDIRECTS:
            return Finding(Skip.TOO_MANY_REDIRECTS, f"{source} leads to it, after {MAX_REDIRECTS} redirects in a row.")
        if entry and most is not None and entry.depth >= most and not lead.page.redirect_to:
            return Finding(Skip.DEPTH, f"{source} links to it, but lies at depth {entry.depth} of --max-depth {most}.")
        return None

    def _schedule(self, traces: Traces, site: Site) -> Iterator[str]:
        history, state, directory = site.history, traces.state, self._view.directory
        if shared := self._view.shared:
            history = history.shifted(round(self._now - shared.time()))
        if history.failures and history.last_error:
            yield f"Its site's last visit failed: {history.last_error}."
        elif history.unfinished and site.state == "done" and not traces.page:
            spent = text.counted(history.requests, "request")
            yield f"Its site's last visit used up its budget of {spent}; raise --pages-per-visit to go on now."
        if state.next_request_at > self._now + self._settings.delay + 1:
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

    def _when(self, moment: float) -> str:
        return f"in {text.duration(moment - self._now)}, at {text.timestamp(moment - self._now + self._wall)}"


def _of_stored(page: Page) -> Iterator[Finding]:
    fetched = f"It was fetched at {text.timestamp(page.fetched_at)}"
    if page.redirect_to:
        yield Finding("redirect", f"{fetched}, and redirects with {page.status} to {page.redirect_to}")
    elif not page.is_good:
        yield Finding(f"http {page.status}", f"{fetched}, and its server answered {page.status}.")
    elif "noindex" in page.wishes:
        yield Finding("noindex", f"{fetched} and is stored, but it is marked noindex: only `export --all` gives it.")
    else:
        yield Finding("stored", f"{fetched} and is stored, with status {page.status}.")
    if page.is_good and (wishes := [wish for wish in page.wishes if wish != "noindex"]):
        yield Finding("", f"Its owner asks for: {', '.join(wishes)}.")
    if page.truncated:
        yield Finding("", "Its body is cut short, at --max-page-size or by its server.")


def _trap(traces: Traces, source: str | None) -> Finding | None:
    family = traces.state.traps.get(patterns.pattern_of(traces.url).name)
    if family is None:
        return None
    rule = (
        f"{trap_detector.BARREN_SUSPECT_PAGES} or more pages in a row of its family ({family}) had no new text"
        if family
        else f"{trap_detector.BARREN_PAGES:,} pages in a row of its site had no new text"
    )
    left = f"{source}, but the trap rule left it" if source else "The trap rule left URLs like it"
    return Finding(Skip.TRAP, f"{left}: {rule}; --no-trap-rules with --recrawl goes on.")


def _how_well_known(traces: Traces) -> tuple[bool, ...]:
    return traces.page is not None, traces.is_known, bool(traces.robots and not traces.robots.failure)


def _twins(url: str) -> Iterator[str]:
    """The URL itself, then those that people take for the same."""
    origin, target = origin_of(url), target_of(url)
    slashed = target if "?" in target else target.removesuffix("/") if target.endswith("/") else target + "/"
    scheme, _, authority = origin.text.partition("://")
    for host in authority, origin.site, f"www.{origin.site}":
        for each in scheme, "https", "http":
            yield from filter(None, (normalize(f"{each}://{host}{it}") for it in (target, slashed)))
