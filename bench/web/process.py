"""A generated web in a process of its own, so that it takes no time from the one that measures."""

import gc
import multiprocessing
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from operator import attrgetter
from typing import Self

from bench.web import content
from bench.web.dns import Asked
from bench.web.hosting import Web
from bench.web.http import Hit, Reply
from crawler.process.open_files import raise_open_files_limit

_NO_HEADERS: dict[str, str] = {}
_fields_of = attrgetter(*Hit.__slots__)  # tuples are pickled much faster


@dataclass(frozen=True, slots=True)
class Log:
    hits: list[Hit]
    questions: list[Asked]
    cpu_seconds: float  # since it was ready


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
        rows, questions, cpu_seconds = self._pipe.recv()
        return Log([Hit(*row) for row in rows], questions, cpu_seconds)


def _serve(plans: list[content.Plan], ttl: int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # it ends when its pipe closes
    raise_open_files_limit()
    with Web() as web, suppress(EOFError, OSError):
        web.dns.ttl = ttl
        for plan in plans:
            web.add(plan.host, partial(_answer, plan, web), address=plan.address, latency=plan.latency)
            web.dns.latency[plan.host] = plan.dns_latency
        gc.disable()  # the log only grows
        ready_at = time.process_time()
        pipe.send((web.dns_endpoint, web.crawl_flags, [site.url for site in web.sites.values()]))
        while pipe.recv() is None:
            cpu_seconds = time.process_time() - ready_at
            pipe.send(([_fields_of(hit) for hit in web.hits], web.dns.log, cpu_seconds))


def _answer(plan: content.Plan, web: Web, hit: Hit) -> Reply | None:
    reply, hit.headers = content.answer(plan, web.url_of, hit), _NO_HEADERS  # they would be most of the log
    return reply
