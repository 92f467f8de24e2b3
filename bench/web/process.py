"""A generated web in a process of its own, so that it takes no time from the one that measures."""

import multiprocessing
import signal
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from typing import Self

from bench.web import content
from bench.web.dns import Asked
from bench.web.hosting import Web
from bench.web.http import Hit
from crawler.runtime.machine import raise_open_files_limit


@dataclass(frozen=True, slots=True)
class Log:
    hits: list[Hit]
    questions: list[Asked]


class WebProcess:
    def __init__(self, plans: list[content.Plan], ttl: int = 300) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(plans, ttl, theirs), daemon=True)
        self._process.start()
        theirs.close()
        self.dns_endpoint, self.crawl_flags, self.urls = self._pipe.recv()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pipe.close()
        self._process.join()

    def log(self) -> Log:
        self._pipe.send(None)
        return Log(*self._pipe.recv())


def _serve(plans: list[content.Plan], ttl: int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its pipe closes
    raise_open_files_limit()
    with Web() as web, suppress(EOFError, OSError):
        web.dns.ttl = ttl
        for plan in plans:
            web.add(plan.host, partial(content.answer, plan, web.url_of), address=plan.address, latency=plan.latency)
            web.dns.latency[plan.host] = plan.dns_latency
        pipe.send((web.dns_endpoint, web.crawl_flags, [site.url for site in web.sites.values()]))
        while pipe.recv() is None:
            pipe.send((web.hits, web.dns.log))
