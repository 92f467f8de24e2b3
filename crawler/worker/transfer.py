"""One curl handle, for one request at a time. libcurl only moves bytes: it follows, resolves and inflates nothing."""

import errno
import re
from collections.abc import Callable
from functools import partial

import pycurl
from msgspec import Struct

from crawler.page.http import ErrorKind, Failure, Request, Response
from crawler.process import clock
from crawler.settings.model import Settings
from crawler.settings.network_values import Proxy
from crawler.web import headers, media, sniffing
from crawler.worker import trust
from crawler.worker.allowance import ByteAllowance
from crawler.worker.cookies import Jar
from crawler.worker.request_headers import cookies_to_send, header_lines
from crawler.worker.signing import Signer
from crawler.worker.sockets import open_socket
from crawler.worker.tunnel import Tunnel, bracketed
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


class Common(Struct):
    """What all transfers of a worker share."""

    allowance: ByteAllowance
    proxy: Proxy | None
    source_address: str | None
    signer: Signer | None
    max_held_bytes: int
    held_bytes: int = 0
    proxy_addresses: list[str] = []
    just_paused: list["Transfer"] = []  # for lack of allowance


class Transfer:
    request: Request

    def __init__(self, settings: Settings, share: pycurl.CurlShare, common: Common, may_send: MaySend) -> None:
        self.curl = pycurl.Curl()
        self._jar = Jar(self.curl)
        self.timeout, self.connect_timeout = settings.timeout, min(settings.timeout, MAX_CONNECT_SECONDS)
        self._common, self._may_send, self._types = common, may_send, settings.types
        self._allowance, self._paid = common.allowance, 0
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
            pycurl.TIMEOUT_MS: round(self.timeout * 1000),
            pycurl.CONNECTTIMEOUT_MS: round(self.connect_timeout * 1000),
            pycurl.RESOLVER_START_FUNCTION: self._about_to_resolve,
            pycurl.PREREQFUNCTION: self._about_to_send,
            pycurl.HEADERFUNCTION: self._lines.append,
            pycurl.WRITEFUNCTION: self._take,
        }
        if settings.ca_file:
            options[pycurl.CAINFO] = settings.ca_file
        if settings.insecure:
            options |= {pycurl.SSL_VERIFYPEER: 0, pycurl.SSL_VERIFYHOST: 0}
        if common.source_address or settings.max_bandwidth:
            options[pycurl.OPENSOCKETFUNCTION] = partial(open_socket, common.source_address, settings.max_bandwidth)
        for option, value in options.items():
            self.curl.setopt(option, value)
        self._tunnel = Tunnel(self.curl, common.proxy, settings) if common.proxy else None

    def prepare(self, request: Request, tunnel_to: str = "") -> None:
        """A proxy takes one address, which is `tunnel_to`."""
        self.request, self._limit = request, request.max_bytes
        self._paid = self._allowance.pay_ahead() if self._allowance.rate else 0
        self.curl.setopt(pycurl.URL, request.url)
        self._jar.fill(cookies_to_send(request))
        if (sent := header_lines(request, self._common.signer)) != self._sent_headers:
            self._sent_headers = sent
            self.curl.setopt(pycurl.HTTPHEADER, sent)
        needs = request.prerequisite == "certificates", request.http1_only, request.issuers
        if needs != self._connection_needs:
            self._connection_needs = needs
            self._set_connection_options(*needs)
        origin = request.origin
        if self._tunnel:
            self._tunnel.prepare(request, tunnel_to, self._common.proxy_addresses)
            # As libcurl does, it leaves time for another address.
            self.curl.setopt(pycurl.CONNECTTIMEOUT_MS, round(self.connect_timeout * 1000 / len(request.addresses[:2])))
        elif not origin.is_address:  # each time, as another handle of the session may have replaced the pin
            addresses = ",".join(map(bracketed, request.addresses))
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

    @property
    def is_receiving(self) -> bool:
        return self._received > 0

    def pay_from_here(self) -> None:
        self._paid = self._received

    def withdraw(self) -> None:
        self._response.failure = WITHDRAWN

    def take_response(self, error: int = 0, words: str = "") -> Response:
        response = self._response
        if self._tunnel and not self.curl.getinfo(pycurl.RESPONSE_CODE):
            self._lines.clear()  # they are the proxy's
        if not self._received:
            self._read_headers()
        if error == pycurl.E_SSL_CACERT_BADFILE and self._ca_file:  # every site would be blamed for it
            raise StorageError(f"Cannot load the certificates in {self._ca_file}; restore it, or see --ca-file.")
        if self.request.prerequisite == "certificates" and response.address and not response.failure:
            chain = self.curl.getinfo_raw(pycurl.INFO_CERTINFO)
            response.certificates = [value for fields in chain for name, value in fields if name == b"Cert"]
        elif error or response.failure or response.status < 200:
            self._note_failure(error, words)
        if self._tunnel and response.failure is not WITHDRAWN:
            self._note_tunnel(self._tunnel, error, words)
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
        self._common.held_bytes -= len(response.data)
        if self._allowance.rate:
            self._allowance.settle(self._paid, self._received + sum(map(len, self._lines)))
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

    def _note_tunnel(self, tunnel: Tunnel, error: int, words: str) -> None:
        response = self._response
        response.tunnel, failure = tunnel.outcome(error, words, was_ready=bool(response.address))
        if failure:
            response.failure, response.may_need_http1, response.lacks_issuer = failure, False, False
            response.errno *= response.errno != errno.ECONNREFUSED  # that was not the site
        else:
            response.is_new_tunnel = bool(response.address and self.curl.getinfo(pycurl.NUM_CONNECTS))
            is_whole = response.is_good and not (response.failure or response.is_cut) and self._received > 0
            response.may_be_cut_by_proxy = (
                is_whole and self._lines[0].startswith(b"HTTP/1") and not _is_framed(response)
            )

    def _about_to_resolve(self, *_: object) -> int:
        """libcurl calls this for a name that missed its pin, and for an address, which it only has to parse."""
        return 0 if self.request.origin.is_address or self._tunnel else _ABORT

    def _about_to_send(self, address: str, *_: object) -> int:
        response = self._response
        if self._tunnel:
            address = self._tunnel.address
            self._lines.clear()  # the answer to CONNECT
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
        if self._allowance.rate and not self._pay_for(len(chunk)):
            self._common.just_paused.append(self)
            return pycurl.WRITEFUNC_PAUSE  # libcurl keeps the chunk
        if self._received < sniffing.SNIFFED_BYTES:  # until the bytes have shown their type
            self._limit = min(self._limit, self._wanted_bytes(b"".join([*self._chunks, chunk])))
        self._received += len(chunk)
        if self.request.sitemap and self._response.is_good:
            self._response.is_cut = not self.request.sitemap.add(chunk)
            return _ABORT if self._response.is_cut else None
        self._chunks.append(chunk)
        self._common.held_bytes += len(chunk)
        if self._received > self._limit:
            self._response.is_cut = True
        elif self._common.held_bytes > self._common.max_held_bytes:
            self._response.failure = Failure(ErrorKind.MEMORY, "too many large pages came at once")
        else:
            return None
        return _ABORT

    def _pay_for(self, count: int) -> bool:
        """The first chunk always passes, since it may show that the body is not wanted."""
        if (owed := self._received + count - self._paid) > 0:
            if self._received and self._allowance.is_spent:
                return False
            self._allowance.left -= owed
            self._paid += owed
        return True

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
    return not _is_framed(response) and "eof" in words.lower().split()  # libcurl has no code of its own for this


def _is_framed(response: Response) -> bool:
    return "content-length" in response.fields or "transfer-encoding" in response.fields


def _if_small(response: Response) -> int:
    length = response.header("content-length") or ""
    return _UNWANTED_BYTES if length.isdecimal() and float(length) <= _UNWANTED_BYTES else 0
