"""What `crawl` says: at its start, while it runs, and at its end."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from crawler import text
from crawler.process import clock
from crawler.settings.file import Spelled
from crawler.settings.model import SPECS, flag_of
from crawler.status.advice import waiting_words
from crawler.status.machines import with_machines
from crawler.status.snapshot import Status, measure, status_of
from crawler.supervisor.run import Run
from crawler.supervisor.summary import NAMED_IN_SUMMARY, Shortfall, SomeSites
from crawler.terminal import command_for, is_styled, say
from storage.live import Live

LINE_SECONDS = 60
_SCOPES = {
    "web": "the seeds and every site found from them",
    "domain": "the seeds' registered domains",
    "site": "the seeds' sites",
    "prefix": "URLs under a seed's directory",
}
_RECOVERIES = {
    "dns": "DNS answers again.",
    "network": "The network is back.",
    "proxy": "The proxy works again.",
    "address": "The source address is back.",
    "disk": "The disk has room again.",
    "coordinator": "The coordinator answers again.",
    "resume": "Resumed.",
}


class Progress:
    def __init__(self, run: Run) -> None:
        self._run, self._directory = run, run.opened.directory
        self._lines_said = 0
        self._waited_for: str | None = None

    def introduce(self, spelled: Spelled) -> None:
        flags = [
            flag_of(name if getattr(self._run.settings, name) else f"no_{name}")
            if SPECS[name].is_switch
            else f"{flag_of(name)} {shlex.quote(SPECS[name].shown(value))}"
            for name, values in spelled.items()
            for value in (values if SPECS[name].repeatable else values[-1:])
            if name != "scope"
        ]
        status = self.status(None)
        say(f"Scope: {self._run.settings.scope}, that is {_SCOPES[self._run.settings.scope]}.")
        say(f"Settings: {' '.join(flags) or 'the defaults'}")
        if sites := list(self._run.settings.sites):
            say(f"With settings of their own: {text.some_of(sites, len(sites), NAMED_IN_SUMMARY)}.")
        if member := self._run.member:
            overview = member.overview
            name = next(machine.name for machine in overview.machines if machine.id == overview.me)
            others = text.counted(len(overview.running_others), "other")
            say(f"This is the machine {name} of the crawl shared at {overview.coordinator}, with {others} running.")
        self._say_totals(status)
        if not self._run.settings.contact:
            say("Warning: site owners cannot reach you; give a URL or an email address with --contact.")

    @contextmanager
    def shown(self) -> Iterator[Callable[[Live], None]]:
        if is_styled(sys.stderr):
            from crawler.status.screen import redrawn

            say("Ctrl-C stops the crawl with everything saved.")
            with redrawn(str(self._directory.path), sys.stderr, keep=False) as draw:
                yield lambda live: draw(self._whole(self.status(live) | {"processes": measure(live.processes)}))
        else:
            yield self._say_line_when_due

    def sum_up(self) -> None:
        run = self._run
        summary, status, pages = run.summary, self.status(None), text.counted(run.meter.total.pages, "page")
        ending = f"Stopped by {run.stopped_by}" if run.stopped_by else "Stopped" if run.error else "Finished"
        say(f"{ending} after {text.duration(clock.now() - run.began)}: {pages} fetched.")
        self._say_totals(status)
        if not status["pages"] and status["skipped"]:
            say(f"URLs skipped: {text.reasons(status['skipped'])}.")
        for site, error in summary.first_failed.items():
            say(f"Failed: {site}: {error}")
        if more := summary.failed - len(summary.first_failed):
            say(f"{more:,} more failed; see {command_for('sites --state failed', self._directory.path)}.")
        for url in summary.first_put_aside:
            say(f"Put aside until the next visit, since it keeps killing its worker: {url}")
        for site, error in summary.resting.items():
            say(f"Left until later: {site}: {error}")
        if summary.walled:
            sites = command_for("sites --state waiting", self._directory.path)
            say(f"Met a wall in {text.counted(summary.walled, 'visit')}; see {sites}.")
        if summary.expired:
            say(f"Deleted {text.counted(summary.expired, 'page')} of sites that had failed for --expire-after.")
        for shortfall, some_sites in summary.shortfalls.items():
            say(self._shortfall_words(shortfall, some_sites))
        self._say_when_next()

    def _shortfall_words(self, shortfall: Shortfall, sites: SomeSites) -> str:
        settings, path = self._run.settings, self._directory.path
        match shortfall:
            case "pages_per_visit":
                budget = text.counted(settings.pages_per_visit, "page")
                return f"Used up their {budget}: {sites}; raise --pages-per-visit to go on with them now."
            case "own pages_per_visit":
                example = command_for(f"set --site {shlex.quote(sites.first[0])} pages_per_visit=N", path)
                return f"Used up their own pages_per_visit: {sites}; raise it to go on, with {example}."
            case "pages_per_link":
                budget = f"{text.counted(settings.pages_per_link or 0, 'page')} for each linking domain"
                return f"Used up their {budget}: {sites}; raise --pages-per-link to go on with them now."
            case "junk":
                shapes = command_for(f"sites {shlex.quote(sites.first[0])} --shapes", path)
                return f"Only URLs of shapes that have brought junk are left on {sites}; see {shapes}."
            case "nofollow":
                return f"Ended early, since their owners mark the links nofollow: {sites}."
            case "robots.txt":
                return f"Ended early, since robots.txt forbids the seed or what it links to: {sites}."

    def _say_totals(self, status: Status) -> None:
        pages, sites = text.counted(status["pages"], "page"), text.site_counts(self._whole(status)["sites"])
        say(f"{self._directory.path} holds {pages}. Sites{' of all machines' * bool(self._run.member)}: {sites}.")

    def _say_when_next(self) -> None:
        queue, member, now = self._run.opened.queue, self._run.member, clock.now()
        due = member.due_at if member else 0 if queue.parked_caps() else queue.next_due()
        if due is not None and due <= now + 1:
            command = command_for("crawl" + " --coordinator URL" * bool(member), self._directory.path)
            say(f"More sites are due now; {command} continues.")
        elif due is not None:
            when = f"in {text.duration(due - now)}, at {text.timestamp(due - now + clock.wall())}"
            say(f"The next site is due {when}; --recrawl visits sooner, --forever waits.")

    def status(self, live: Live | None) -> Status:
        run = self._run
        return status_of(self._directory, run.site_counts, run.opened.pages, live or Live(), running=live is not None)

    def _whole(self, status: Status) -> Status:
        return with_machines(status, self._run.member.overview, None) if self._run.member else status

    def _say_line_when_due(self, live: Live) -> None:
        if live.waiting_for != self._waited_for:
            say(waiting_words(live) if live.waiting_for else _RECOVERIES[self._waited_for or ""])
            self._waited_for = live.waiting_for
        if (lines_due := int(live.running_seconds // LINE_SECONDS)) > self._lines_said:
            self._lines_said = lines_due
            status = self.status(live)
            say(
                f"{text.timestamp(clock.wall())} {text.counted(status['pages'], 'page')}, "
                f"{live.pages_per_second:,.1f} a second; "
                f"sites: {text.site_counts(status['sites'])}; "
                + (f"limited by {status['limited_by']}" if status["limited_by"] else "paused")
            )
