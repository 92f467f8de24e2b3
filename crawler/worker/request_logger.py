"""Keeps a worker's part of the request log. A log that cannot be written stops nothing."""

from collections.abc import Callable

from crawler.page.http import Request, Response
from crawler.process import clock
from storage.request_log import LogFile, LogWriter


class RequestLogger:
    def __init__(self, writer: LogWriter | None, complain: Callable[[str], None]) -> None:
        self._writer, self._complain = writer, complain
        self._unwritten: list[tuple[Request, float, str]] = []
        self._open_lines: dict[Request, tuple[LogFile, int]] = {}
        self._is_failing = False

    def sending(self, request: Request, address: str) -> None:
        """Writes nothing yet: a slow disk would delay this request, and so bring the next too close."""
        if self._writer:
            self._unwritten.append((request, clock.wall(), address))

    def write(self) -> None:
        while self._writer and self._unwritten:
            request, at, address = self._unwritten.pop(0)
            try:
                file = self._writer.file_at(clock.now())
                self._open_lines[request] = file, file.append(at, address, request.url)
                self._is_failing = False
            except OSError as error:
                self._fail(error)

    def finished(self, request: Request, response: Response) -> None:
        if line := self._open_lines.pop(request, None):
            try:
                line[0].complete(line[1], response.status, response.size)
            except OSError as error:
                self._fail(error)

    def _fail(self, error: OSError) -> None:
        if not self._is_failing:
            self._complain(f"the request log cannot be written ({error.strerror}), so it will have a gap")
        self._is_failing = True
