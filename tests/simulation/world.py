"""A web that changes from day to day, with its DNS and its outages, on no clock but the one it is handed."""

from dataclasses import dataclass, field

from bench.web.http import Reply
from crawler.page.http import ErrorKind, Failure
from crawler.web.urls import target_of
from dnscache.answer import Answer
from tests.answers import html, plain

DAY = 86_400


@dataclass
class Asked:
    at: float
    until: float
    target: str
    status: int


@dataclass
class Server:
    """One site."""

    host: str
    address: str | None
    versions: dict[str, int]  # of its pages, by path
    neighbours: list[str] = field(default_factory=list)
    latency: float = 0.3
    changes_per_day: int = 0
    crawl_delay: float = 0
    closed: set[str] = field(default_factory=set)  # by robots.txt
    busy_until: float = 0  # it answers 503, with Retry-After
    poison: str | None = None  # the path that kills a worker
    log: list[Asked] = field(default_factory=list)
    pauses: list[tuple[float, float]] = field(default_factory=list)  # that it has asked for
    told_closed: set[str] | None = None

    @property
    def visits(self):
        return [asked.at for asked in self.log if asked.target == "/"]

    def body(self, path):
        links = [*self.versions, *(f"http://{host}/" for host in self.neighbours)] if path == "/" else ["/"]
        return html(*links, text=f"{self.host}{path} in version {self.versions[path]}").encode()

    def change(self, chance):
        paths = sorted(set(self.versions) - {"/", self.poison})
        self.versions[chance.choice(paths)] += 1
        if chance.random() < 0.3:  # a page goes, and another comes
            del self.versions[chance.choice(paths)]
            self.versions[f"/{chance.randrange(10**9)}/"] = 1

    def answer(self, hit):
        reply = self._reply(hit)
        self.log.append(Asked(hit.at, hit.at + self.latency, hit.target, reply.status))
        return reply

    def _reply(self, hit):
        if hit.at < self.busy_until:
            self.pauses.append((hit.at + self.latency, hit.at + self.latency + 900))
            return Reply(b"", 503, {"Retry-After": "900"})
        if hit.target == "/robots.txt":
            self.told_closed = set(self.closed)
            rules = "".join(f"Disallow: {path}\n" for path in sorted(self.closed))
            return plain(f"User-agent: *\nCrawl-delay: {self.crawl_delay}\n{rules}")
        assert self.told_closed is not None and hit.target not in self.told_closed, "robots.txt was not obeyed"
        if hit.target not in self.versions:
            return Reply(b"gone", 404)
        body = self.body(hit.target)
        headers = {"Content-Type": "text/html", "ETag": f'"{hash(body)}"'}
        return (
            Reply(b"", 304, headers)
            if hit.headers.get("if-none-match") == headers["ETag"]
            else Reply(body, 200, headers)
        )


class World:
    """It also plays the DNS client."""

    def __init__(self, servers):
        self.servers = {server.host: server for server in servers}
        self.outage = None  # "dns", "routes" or "silence"
        self.faults = []  # that have befallen the crawl
        self.lookups = {host: [] for host in self.servers}
        self._answers = []

    def ask(self, host, now):
        self.lookups.get(host, []).append(now)
        self._answers.append(self.look_up(host))

    def collect(self, now):
        answers, self._answers = self._answers, []
        return answers

    def look_up(self, host):
        address = self.servers[host].address if host in self.servers else None
        is_cached = address and self.outage != "dns"
        if self.outage and not is_cached:
            return Answer(host, failed=True)
        return Answer(host, (address,) if address else (), 300)

    def latency(self, host):
        return 30 if self.outage == "silence" else self.servers[host].latency

    def kills_worker(self, request):
        return target_of(request.url) == self.servers[request.origin.host].poison

    def route_to(self, address):
        return "none" if self.outage == "routes" else "open"

    def answer(self, hit):
        if self.outage in ("routes", "silence"):
            return Failure(ErrorKind.CONNECT if self.outage == "routes" else ErrorKind.TIMEOUT, "no answer")
        return self.servers[hit.host].answer(hit)
