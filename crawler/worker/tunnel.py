"""One curl handle's way through the proxy.

Plain HTTP goes through a tunnel too. A proxy that is handed a URL resolves the name itself, or puts the address in
Host, and nothing tells its error pages from the site's.
"""

import pycurl

from crawler.page.http import ErrorKind, Failure, Request, TunnelState
from crawler.settings.model import Settings
from crawler.settings.network_values import Proxy
from crawler.web.urls import is_address
from crawler.worker import trust

_SOCKS_ERROR = 97  # CURLE_PROXY
_SOCKS_UNREACHABLE = {  # by CURLproxycode
    17: "no such address family",
    19: "connection refused",
    20: "general failure",
    21: "host unreachable",
    22: "network unreachable",
    24: "timed out",
}
_SOCKS_NOT_ALLOWED = 23
_SOCKS_NO_REPLY = 3, 15, 16
_SOCKS_BAD_PASSWORD = 12, 33  # it wants one, or another
_HTTP_BAD_PASSWORD = 401, 407  # tinyproxy answers a wrong one with 401
_HTTP_OWN_TROUBLE = 402, 405, 429, 501  # whatever the site
_SHOWS_NO_PROXY = pycurl.E_COULDNT_CONNECT, pycurl.E_COULDNT_RESOLVE_PROXY


def bracketed(address: str) -> str:
    return f"[{address}]" if ":" in address else address


class Tunnel:
    address = ""  # of the site

    def __init__(self, curl: pycurl.Curl, proxy: Proxy, settings: Settings) -> None:
        self._curl, self._proxy, self._destination = curl, proxy, ""
        options: dict[int, object] = {
            pycurl.PROXY: str(proxy),
            pycurl.NOPROXY: "",  # or the variable no_proxy would hold
            pycurl.HTTPPROXYTUNNEL: proxy.scheme != "socks5",
            pycurl.HEADEROPT: pycurl.HEADER_SEPARATE,  # no header of the request goes into a CONNECT
        }
        if proxy.user or proxy.password:
            options |= {pycurl.PROXYUSERNAME: proxy.user, pycurl.PROXYPASSWORD: proxy.password}
        if proxy.scheme == "https" and (roots := settings.ca_file or trust.system_roots()):
            options[pycurl.PROXY_CAINFO] = roots
        if settings.insecure:
            options |= {pycurl.PROXY_SSL_VERIFYPEER: 0, pycurl.PROXY_SSL_VERIFYHOST: 0}
        for option, value in options.items():
            curl.setopt(option, value)

    def prepare(self, request: Request, address: str, proxy_addresses: list[str]) -> None:
        """The proxy is given the address, and never the name."""
        self.address, self._destination = address, f"{bracketed(address)}:{request.origin.port}"
        self._curl.setopt(pycurl.CONNECT_TO, [f"::{self._destination}"])
        if not is_address(host := self._proxy.host):
            self._curl.setopt(
                pycurl.RESOLVE, [f"{host}:{self._proxy.port}:{','.join(map(bracketed, proxy_addresses))}"]
            )

    def outcome(self, error: int, words: str, *, was_ready: bool) -> tuple[TunnelState, Failure | None]:
        """`was_ready` says that the request got as far as being sent. The failure is that of the tunnel itself."""
        status = self._curl.getinfo(pycurl.HTTP_CONNECTCODE)
        reply = self._curl.getinfo(pycurl.PROXY_ERROR) if error == _SOCKS_ERROR else 0
        if status in _HTTP_BAD_PASSWORD or reply in _SOCKS_BAD_PASSWORD:
            has_password = self._proxy.user or self._proxy.password
            return self._failed("failed", "does not accept the password" if has_password else "asks for a password")
        if status in _HTTP_OWN_TROUBLE:
            return self._failed("failed", f"opens no tunnel (HTTP {status})")
        if status >= 500 or reply in _SOCKS_UNREACHABLE:
            cause = _SOCKS_UNREACHABLE.get(reply, f"HTTP {status}")
            return self._failed("unreachable", f"cannot reach {self._destination} ({cause})")
        if status >= 300 or reply == _SOCKS_NOT_ALLOWED:
            cause = f"HTTP {status}" if status else "not allowed"
            return self._failed("refused", f"refuses a tunnel to {self._destination} ({cause}); allow it there")
        if error in _SHOWS_NO_PROXY:  # libcurl's words would name the site
            return self._failed("failed", "takes no connection")
        if error == pycurl.E_OPERATION_TIMEDOUT and not (was_ready or status):
            return "silent", Failure(ErrorKind.TIMEOUT, f"the proxy made no connection to {self._destination} in time")
        if was_ready or not error or status or (self._proxy.scheme == "socks5" and error != _SOCKS_ERROR):
            return "open", None
        if reply in _SOCKS_NO_REPLY or (self._proxy.scheme == "http" and error == pycurl.E_RECV_ERROR):
            return self._failed("dropped", f"hangs up when it is asked for {self._destination}")
        return self._failed("failed", f"opens no tunnel ({words or f'curl error {error}'})")

    @staticmethod
    def _failed(state: TunnelState, words: str) -> tuple[TunnelState, Failure]:
        return state, Failure(ErrorKind.CONNECT, f"the proxy {words}")
