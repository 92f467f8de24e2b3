"""Serves metrics over HTTP from threads that touch no store, so that no client can hold the supervisor."""

import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterable
from typing import Any

from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.core import Metric

from crawler.status.metrics import metrics_of
from crawler.status.snapshot import Status, measure
from dnscache.endpoints import family_of, parse_endpoint
from storage.errors import StorageError
from storage.live import Live

MAX_CLIENTS = 16
SILENT_SECONDS = 5


class MetricsServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, listen: str, status_with: Callable[[Live], Status]) -> None:
        self._status_with = status_with
        self.update(Live())
        self._clients: set[socket.socket] = set()
        (registry := CollectorRegistry()).register(self)
        handler = type("Handler", (MetricsHandler.factory(registry),), {"timeout": SILENT_SECONDS})
        endpoint = parse_endpoint(listen)
        self.address_family = family_of(endpoint)
        try:
            super().__init__(endpoint, handler)
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise StorageError(f"Cannot listen on {listen} ({cause}); give --metrics another, or none.") from None
        threading.Thread(target=self.serve_forever, args=(0.2,), daemon=True).start()

    def update(self, live: Live) -> None:
        self._latest = self._status_with(live), live

    def collect(self) -> Iterable[Metric]:
        status, live = self._latest
        return metrics_of(status | {"processes": measure(live.processes)}, live)

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._clients.add(request)
        return len(self._clients) <= MAX_CLIENTS

    def close_request(self, request: Any) -> None:
        self._clients.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up is no news."""
