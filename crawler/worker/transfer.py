"""One curl handle, for one request at a time. libcurl only moves bytes: it follows, resolves and inflates nothing."""

import re
from collections.abc import Callable

import pycurl
from msgspec import Struct

from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.web import headers, media, sniffing
from crawler.worker import trust
from crawler.worker.cookies import Jar
from storage.errors import StorageError

MAX_CONNECT_SECONDS = 30
_UNWANTED_BYTES = 2**15  # a small body of another type is read and dropped, which keeps the connection
_HUGE_HEADER_BYTES = 200_000  # libcurl gives up at 300 KiB, and reports a broken connection
_LINE_TOO_LARGE = 100  # CURLE_TOO_LARGE
_HTTP2_ERRORS = 16, 92  # CURLE_HTTP2, CURLE_HTTP2_STREAM
_WRONG_VERSION = 421, 505  # statuses
_INTERIM = re.compile(rb"\S++ ++1")  # a status line
_NO_ISSUER = 2, 20, 21  # OpenSSL's results of verification: it has found no issuer, or none that it trusts
_ABORT = -1
_PAGE_HEADERS = ["Accept: text/html,application/xhtml+xml,text/plain;q=0.9,*/*;q=0.5", "Accept-Encoding: gzip, br"]
_SITEMAP_HEADERS = [
    "Accept: application/xml,text/xml,application/atom+xml,application/rss+xml,text/plain;q=0.9,*/*;q=0.5",
    "Accept-Encoding: gzip",
]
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
    **dict.fromkeys(_HTTP2_ERRORS, ErrorKind.BROKEN_CONNECTION),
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
        self._jar = Jar(self.curl)
        self._buffers, self._may_send, self._types = buffers, may_send, settings.types
        self._ca_file, self._verifies = settings.ca_file, not settings.insecure
        self._connection_needs: tuple[bool, bool, list[bytes]] = False, False, []
        self._sent_at = self._body_at = 0.0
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
        self._jar.fill(request.cookies)
        sent = (_SITEMAP_HEADERS if request.sitemap else _PAGE_HEADERS) + request.conditions + request.site_headers
        if sent != self._sent_headers:
            self._sent_headers = sent
            self.curl.setopt(pycurl.HTTPHEADER, sent)
        needs = request.prerequisite == "certificates", request.http1_only, request.issuers
        if needs != self._connection_needs:
            self._connection_needs = needs
            self._set_connection_options(*needs)
        origin = request.origin
        if not origin.is_address:  # each time, as another handle of the session may have replaced the pin
            addresses = ",".join(f"[{address}]" if ":" in address else address for address in request.addresses)
            self.curl.setopt(pycurl.RESOLVE, [f"{origin.host}:{origin.port}:{addresses}"])

    def _set_connection_options(self, reads_certificates: bool, http1_only: bool, issuers: list[bytes]) -> None:
        bundle = trust.roots_with(tuple(issuers), self._ca_file) if issuers else None
        options = {
            # libcurl shows no certificate that it has rejected. That connection carries no request, and is not kept.
            pycurl.SSL_VERIFYPEER: self._verifies and not reads_certificates,
            pycurl.OPT_CERTINFO: reads_certificates,
            pycurl.FRESH_CONNECT: reads_certificates,
            pycurl.FORBID_REUSE: reads_certificates,
            pycurl.SSL_SESSIONID_CACHE: not reads_certificates,
            pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1 if http1_only else pycurl.CURL_HTTP_VERSION_NONE,
            pycurl.CAINFO_BLOB: bundle,
            # So the chain must go on to a root, whose limits then hold for an issuer in the bundle.
            pycurl.SSL_OPTIONS: pycurl.SSLOPT_NO_PARTIALCHAIN if bundle else 0,
        }
        for option, value in options.items():
            self.curl.setopt(option, value)

    def withdraw(self) -> None:
        self._response.failure = WITHDRAWN

    def take_response(self, error: int = 0, words: str = "") -> Response:
        response = self._response
        if not self._received:
            self._read_headers()
        if error == pycurl.E_SSL_CACERT_BADFILE and self._ca_file:  # every site would be blamed for it
            raise StorageError(f"Cannot load the certificates in {self._ca_file}; restore it, or see --ca-file.")
        if self.request.prerequisite == "certificates" and response.address and not response.failure:
            chain = self.curl.getinfo_raw(pycurl.INFO_CERTINFO)
            response.certificates = [value for fields in chain for name, value in fields if name == b"Cert"]
        elif error or response.failure or response.status < 200:
            self._note_failure(error, words)
        if response.status in _WRONG_VERSION and self._lines[0].startswith(b"HTTP/2"):
            response.may_need_http1 = True
        if "set-cookie" in response.fields:
            response.cookies = self._jar.read()
        response.data, response.size = b"".join(self._chunks), self._received
        response.arrived_at = clock.wall()
        response.seconds = self.curl.getinfo(pycurl.TOTAL_TIME)
        response.waited = self.curl.getinfo(pycurl.STARTTRANSFER_TIME) - self.curl.getinfo(pycurl.PRETRANSFER_TIME)
        if self._lines and _INTERIM.match(self._lines[0]):  # libcurl has timed a 103
            response.waited = (self._body_at if self._received else clock.now()) - self._sent_at
        self._buffers.held -= len(response.data)
        self._lines.clear()
        self._chunks, self._received, self._response = [], 0, Response()
        return response

    def _note_failure(self, error: int, words: str) -> None:
        response = self._response
        has_huge_headers = error and not self._received and sum(map(len, self._lines)) > _HUGE_HEADER_BYTES
        if has_huge_headers or error == _LINE_TOO_LARGE:
            response.failure = Failure(ErrorKind.BAD_RESPONSE, "the headers are too long")
            return
        if response.is_cut or (response.failure and response.failure is not _UNANSWERED):  # we have ended it
            return
        if not error:
            response.failure = Failure(ErrorKind.BAD_RESPONSE, "the server sent no final status")
            return
        kind = _ERROR_KINDS.get(error, ErrorKind.BAD_RESPONSE)
        has_headers = response.status >= 200 and (self._received > 0 or not self._lines[-1].strip())
        spoke_http1 = bool(self._lines) and self._lines[0].startswith(b"HTTP/1")
        if has_headers and not response.is_good:  # its status says all that matters
            response.is_cut = True
        elif not (has_headers and spoke_http1 and _ends_with_connection(response, words)):
            response.failure = response.failure or Failure(kind, words or f"curl error {error}")
            response.errno = self.curl.getinfo(pycurl.OS_ERRNO)
            response.lacks_issuer = kind == ErrorKind.TLS and self.curl.getinfo(pycurl.SSL_VERIFYRESULT) in _NO_ISSUER
            offered_http2 = self.request.url.startswith("https:") and not self.request.http1_only
            was_connected = bool(response.address) or error in _HTTP2_ERRORS
            is_slow_body = self._received > 0 and kind == ErrorKind.TIMEOUT
            response.may_need_http1 = offered_http2 and was_connected and not (spoke_http1 or is_slow_body)

    def _about_to_resolve(self, *_: object) -> int:
        """libcurl calls this for a name that missed its pin, and for an address, which it only has to parse."""
        return 0 if self.request.origin.is_address else _ABORT

    def _about_to_send(self, address: str, *_: object) -> int:
        response = self._response
        if response.address:  # libcurl would send again at once, past the gate
            response.failure = _UNANSWERED
        else:
            response.address, response.failure = address, self._may_send(self.request, address)
            self._sent_at = clock.now()
        sends_nothing = response.failure or self.request.prerequisite == "certificates"
        return pycurl.PREREQFUNC_ABORT if sends_nothing else pycurl.PREREQFUNC_OK

    def _take(self, chunk: bytes) -> int | None:
        if not self._received:
            self._read_headers()
            self._body_at = clock.now()
        if self._received < sniffing.SNIFFED_BYTES:  # until the bytes have shown their type
            self._limit = min(self._limit, self._wanted_bytes(b"".join([*self._chunks, chunk])))
        self._received += len(chunk)
        if self.request.sitemap and self._response.is_good:
            self._response.is_cut = not self.request.sitemap.add(chunk)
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

    def _wanted_bytes(self, head: bytes) -> int:
        response = self._response
        if "retry-after" in response.fields and not response.is_good:  # the pause must not wait for a long body
            return _if_small(response)
        content_type, is_encoded = response.header("content-type"), "content-encoding" in response.fields
        if not self.request.queued or media.may_be_wanted(content_type, head, is_encoded, self._types):
            return self._limit
        return _if_small(response) if response.is_good else _UNWANTED_BYTES

    def _read_headers(self) -> None:
        response = self._response
        response.status, response.headers = headers.parse(self._lines)
        response.fields = headers.by_name(response.headers)


def _ends_with_connection(response: Response, words: str) -> bool:
    """A body without a length, whose server closed TLS without notice. Browsers take it as whole."""
    is_framed = "content-length" in response.fields or "transfer-encoding" in response.fields
    return not is_framed and "eof" in words.lower().split()  # libcurl has no code of its own for this


def _if_small(response: Response) -> int:
    length = response.header("content-length") or ""
    return _UNWANTED_BYTES if length.isdecimal() and float(length) <= _UNWANTED_BYTES else 0
