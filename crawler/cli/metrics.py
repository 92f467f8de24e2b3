"""`crawl --metrics`: joins the supervisor's figures to the server."""

from collections.abc import Iterator

from prometheus_client.core import Metric

from crawler.status.metrics import metrics_of
from crawler.status.metrics_server import MetricsServer
from crawler.status.snapshot import measure, status_of
from crawler.supervisor.run import Run
from storage.live import Live


class Monitor:
    def __init__(self, run: Run, listen: str) -> None:
        self._run = run
        self.update(Live())
        self.close = MetricsServer(listen, self._collect).close

    def update(self, live: Live) -> None:
        opened = self._run.opened
        self._latest = status_of(opened.directory, self._run.site_counts, opened.pages, live, running=True), live

    def _collect(self) -> Iterator[Metric]:
        status, live = self._latest
        return metrics_of(status | {"processes": measure(live.processes)}, live)
