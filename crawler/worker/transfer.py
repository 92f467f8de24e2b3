"""One curl handle, for one request at a time. libcurl only moves bytes: it follows, resolves and inflates nothing."""

from collections.abc import Callable

import pycurl
from msgspec import Struct

from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.web import headers, media
from storage.errors import StorageError

MAX_CONNECT_SECONDS = 30
_UNWANTED_BYTES = 2**15  # a small body of another type is read and dropped, which keeps the connection
_HUGE_HEADER_BYTES = 200_000  # libcurl gives up at 300 KiB, and reports a broken connection
_LINE_TOO_LARGE = 100  # CURLE_TOO_LARGE
_ABORT = -1
_PAGE_HEADERS = ["Accept: text/html,application/xhtml+xml,text/plain;q=0.9,*/*;q=0.5", "Accept-Encoding: gzip, br"]
_SITEMAP_HEADERS = ["Accept: application/xml,text/xml,text/plain;q=0.9,*/*;q=0.5", "Accept-Encoding: gzip"]
_ERROR_KINDS = {
    pycurl.E_COULDNT_RESOLVE_HOST: ErrorKind.DNS,
    pycurl.E_COULDNT_CONNECT: ErrorKind.CONNECT,
    pycurl.E_OPERATION_TIMEDOUT: ErrorKind.TIMEOUT,
    pycurl.E_SSL_CONNECT_ERROR: ErrorKind.TLS,
    pycurl.E_PEER_FAILED_VERIFICATION: ErrorKind.TLS,
    pycurl.E_SSL_CACERT_BADFILE: ErrorKind.TLS,
    pycurl.E_GOT_NOTHING: ErrorKind.BROKEN_CONNECTION,
    pycurl.E_SEND_ERROR: ErrorKind.BROKEN_CONNECTION,
    pycurl.E_RECV_ERROR: ErrorKind.BROKEN_CONNECTION,
    pycurl.E_PARTIAL_FILE: ErrorKind.BROKEN_CONNECTION,
    16: ErrorKind.BROKEN_CONNECTION,  # CURLE_HTTP2
    92: ErrorKind.BROKEN_CONNECTION,  # CURLE_HTTP2_STREAM
}
WITHDRAWN = Failure(ErrorKind.WITHDRAWN, "withdrawn")
_UNANSWERED = Failure(ErrorKind.BROKEN_CONNECTION, "the server closed the connection without an answer")
MaySend = Callable[[Request, str], Failure | None]  # is handed the peer's address


class Buffers(Struct):
    """The bytes that all transfers of a worker hold."""

    limit: int
    held: int = 0


class Transfer:
    request: Request

    def __init__(self, settings: Settings, share: pycurl.CurlShare, buffers: Buffers, may_send: MaySend) -> None:
        self.curl = pycurl.Curl()
        self._buffers, self._may_send, self._types = buffers, may_send, settings.types
        self._ca_file = settings.ca_file
        self._sent_headers: list[str] = []
        self._lines: list[bytes] = []
        self._chunks: list[bytes] = []
        self._received = self._limit = 0
        self._response = Response()
        options: dict[int, object] = {
            pycurl.SHARE: share,
            pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
            pycurl.PROXY: "",
            pycurl.NOSIGNAL: 1,
            pycurl.COOKIEFILE: "",  # turns cookies on
            pycurl.PATH_AS_IS: 1,
            pycurl.HTTP_CONTENT_DECODING: 0,
            pycurl.USERAGENT: settings.user_agent,
            pycurl.TIMEOUT_MS: round(settings.timeout * 1000),
            pycurl.CONNECTTIMEOUT_MS: round(min(settings.timeout, MAX_CONNECT_SECONDS) * 1000),
            pycurl.RESOLVER_START_FUNCTION: self._about_to_resolve,
            pycurl.PREREQFUNCTION: self._about_to_send,
            pycurl.HEADERFUNCTION: self._lines.append,
            pycurl.WRITEFUNCTION: self._take,
        }
        if settings.ca_file:
            options[pycurl.CAINFO] = settings.ca_file
        if settings.insecure:
            options |= {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
        for option, value in options.items():
            self.curl.setopt(option, value)

    def prepare(self, request: Request) -> None:
        self.request, self._limit = request, request.max_bytes
        self.curl.setopt(pycurl.URL, request.url)
        if (sent := _SITEMAP_HEADERS if request.sitemap else _PAGE_HEADERS + request.conditions) != self._sent_headers:
            self._sent_headers = sent
            self.curl.setopt(pycurl.HTTPHEADER, sent)
        origin = request.origin
        if not origin.is_address:  # each time, as another handle of the session may have replaced the pin
            addresses = ",".join(f"[{address}]" if ":" in address else address for address in request.addresses)
            self.curl.setopt(pycurl.RESOLVE, [f"{origin.host}:{origin.port}:{addresses}"])

    def withdraw(self) -> None:
        self._response.failure = WITHDRAWN

    def take_response(self, error: int = 0, words: str = "") -> Response:
        response = self._response
        if not self._received:
            self._read_headers()
        if error == pycurl.E_SSL_CACERT_BADFILE and self._ca_file:  # every site would be blamed for it
            raise StorageError(f"Cannot load the certificates in {self._ca_file}; restore it, or see --ca-file.")
        has_huge_headers = error and not self._received and sum(map(len, self._lines)) > _HUGE_HEADER_BYTES
        if has_huge_headers or error == _LINE_TOO_LARGE:
            response.failure = Failure(ErrorKind.BAD_RESPONSE, "the headers are too long")
        elif error and not response.failure and not response.is_cut:
            response.failure = Failure(_ERROR_KINDS.get(error, ErrorKind.BAD_RESPONSE), words or f"curl error {error}")
            response.errno = self.curl.getinfo(pycurl.OS_ERRNO)
        elif not response.failure and response.status < 200:
            response.failure = Failure(ErrorKind.BAD_RESPONSE, "the server sent no final status")
        response.data, response.size = b"".join(self._chunks), self._received
        response.arrived_at = clock.wall()
        response.seconds = self.curl.getinfo(pycurl.TOTAL_TIME)
        response.waited = self.curl.getinfo(pycurl.STARTTRANSFER_TIME) - self.curl.getinfo(pycurl.PRETRANSFER_TIME)
        self._buffers.held -= len(response.data)
        self._lines.clear()
        self._chunks, self._received, self._response = [], 0, Response()
        return response

    def _about_to_resolve(self, *_: object) -> int:
        """libcurl calls this for a name that missed its pin, and for an address, which it only has to parse."""
        return 0 if self.request.origin.is_address else _ABORT

    def _about_to_send(self, address: str, *_: object) -> int:
        response = self._response
        if response.address:  # libcurl would send again at once, past the gate
            response.failure = _UNANSWERED
        else:
            response.address, response.failure = address, self._may_send(self.request, address)
        return pycurl.PREREQFUNC_ABORT if response.failure else pycurl.PREREQFUNC_OK

    def _take(self, chunk: bytes) -> int | None:
        if not self._received:
            self._read_headers()
            self._limit = min(self._limit, self._wanted_bytes())
        self._received += len(chunk)
        if self.request.sitemap and self._response.is_good:
            self._response.is_cut = not self.request.sitemap.feed(chunk)
            return _ABORT if self._response.is_cut else None
        self._chunks.append(chunk)
        self._buffers.held += len(chunk)
        if self._received > self._limit:
            self._response.is_cut = True
        elif self._buffers.held > self._buffers.limit:
            self._response.failure = Failure(ErrorKind.MEMORY, "too many large pages came at once")
        else:
            return None
        return _ABORT

    def _wanted_bytes(self) -> int:
        response = self._response
        if "retry-after" in response.fields and not response.is_good:  # the pause must not wait for a long body
            return _if_small(response)
        if not self.request.queued or media.is_wanted(media.media_type(response.header("content-type")), self._types):
            return self._limit
        return _if_small(response) if response.is_good else _UNWANTED_BYTES

    def _read_headers(self) -> None:
        response = self._response
        response.status, response.headers = headers.parse(self._lines)
        response.fields = headers.by_name(response.headers)


def _if_small(response: Response) -> int:
    length = response.header("content-length") or ""
    return _UNWANTED_BYTES if length.isdecimal() and float(length) <= _UNWANTED_BYTES else 0
