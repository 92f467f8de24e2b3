"""A request and its response, as they pass between a visit and its worker, and the ways in which one can fail."""

from enum import StrEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from crawler.web.headers import Headers
from crawler.web.sitemaps import Reader
from crawler.web.urls import Origin
from storage.frontier.records import Queued


class ErrorKind(StrEnum):
    """The values are the reasons under which `status` counts errors."""

    NO_SUCH_HOST = "no such host"
    DNS = "dns"
    PRIVATE_ADDRESS = "private address"
    CONNECT = "connect"
    TLS = "tls"
    TIMEOUT = "timeout"
    BROKEN_CONNECTION = "broken connection"
    BAD_RESPONSE = "bad response"
    ROBOTS = "robots.txt unavailable"
    WALL = "wall"
    SITEMAP = "bad sitemap"
    MEMORY = "out of buffer space"
    INTERNAL = "internal"
    CRASH = "kills workers"
    OFFLINE = "offline"  # this machine is, and so no error
    WITHDRAWN = "withdrawn"  # by us, and so no error


ANSWERED_KINDS = ErrorKind.ROBOTS, ErrorKind.WALL  # by which a server has closed its origin, so no other way is tried


class Failure(NamedTuple):
    kind: ErrorKind
    words: str


# The proxy has "failed" whatever the site, "refused" this tunnel, found the site "unreachable", stayed "silent", or
# "dropped" the connection without a reply, as `ssh -D` does for a site that is down.
TunnelState = Literal["open", "failed", "refused", "unreachable", "silent", "dropped"]


class Response(Struct):
    status: int = 0
    headers: Headers = []
    fields: dict[str, list[str]] = {}  # the headers by lower-case name
    data: bytes = b""  # as it arrived
    address: str = ""
    seconds: float = 0  # without the pauses for --max-bandwidth
    is_cut: bool = False  # at the request's limit, or by the server after a status that needs no body
    failure: Failure | None = None  # a part of the response may have come before it
    errno: int = 0  # the system's, behind the failure
    size: int = 0  # of the body as it arrived, which a sitemap does not leave in `data`
    waited: float = 0  # from sending the request to its final status
    cookies: list[bytes] | None = None  # the request's and its own, if it set any
    arrived_at: float = 0  # by the machine's clock, which is not the time that a visit is handed
    may_need_http1: bool = False  # it failed where HTTP/2 may have been spoken
    lacks_issuer: bool = False  # it failed since the chain of certificates reached no trusted root
    certificates: list[bytes] = []  # the server's, in PEM, if the request was for them
    tunnel: TunnelState | None = None  # None without a proxy
    is_new_tunnel: bool = False  # the proxy opened it for this request
    may_be_cut_by_proxy: bool = False  # only the end of its tunnel showed the end of the body

    def header(self, name: str) -> str | None:
        values = self.fields.get(name)
        return values[-1] if values else None

    @property
    def is_good(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_error(self) -> bool:
        return bool(self.failure) or self.status >= 400

    @property
    def error_kind(self) -> ErrorKind | None:
        return self.failure.kind if self.failure else None

    @property
    def is_partial(self) -> bool:
        """A 2xx body began, and did not end."""
        return bool(self.failure and self.is_good and self.size)

    @property
    def is_missing(self) -> bool:
        return self.status in (404, 410) and not self.failure

    @property
    def is_permanent_redirect(self) -> bool:
        return self.status in (301, 308)

    @property
    def is_redirect(self) -> bool:
        return 300 <= self.status < 400


# What must be fetched before an origin's pages. For "certificates" a connection is made, and nothing is sent.
Prerequisite = Literal["robots.txt", "certificates", "issuer", "tdmrep.json"]


class Request(Struct, eq=False):
    url: str
    origin: Origin
    addresses: list[str]
    max_bytes: int
    queued: Queued | None = None  # for a page or a sitemap
    prerequisite: Prerequisite | None = None
    for_origin: str = ""  # whose prerequisite it is
    sitemap: Reader | None = None  # which takes a 2xx body as it arrives
    conditions: list[str] = []  # header lines
    site_headers: list[str] = []  # lines that the user has set for this site. They are secret.
    cookies: list[bytes] = []  # as lines of a Netscape cookie file
    http1_only: bool = False
    issuers: list[bytes] = []  # certificates that may complete the server's chain, in DER
