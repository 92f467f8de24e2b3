"""The header lines of a request, but for Host, User-Agent and Cookie, which libcurl adds."""

from crawler.page.http import Request
from crawler.worker.signing import SIGNATURE_HEADERS, Signer

_PAGE_HEADERS = ["Accept: text/html,application/xhtml+xml,text/plain;q=0.9,*/*;q=0.5", "Accept-Encoding: gzip, br"]
_SITEMAP_HEADERS = [
    "Accept: application/xml,text/xml,application/atom+xml,application/rss+xml,text/plain;q=0.9,*/*;q=0.5",
    "Accept-Encoding: gzip",
]


def header_lines(request: Request, signer: Signer | None) -> list[str]:
    """A header that the user has set for the site replaces ours."""
    lines = (_SITEMAP_HEADERS if request.sitemap else _PAGE_HEADERS) + request.conditions
    if not (signer or request.site_headers):
        return lines
    replaced = set(map(_name, request.site_headers))
    if signer and replaced.isdisjoint(SIGNATURE_HEADERS):  # the three make sense only together
        lines += signer.header_lines(request.origin.text)
    return [line for line in lines if _name(line) not in replaced] + request.site_headers


def cookies_to_send(request: Request) -> list[bytes]:
    """libcurl would send them in a second Cookie header."""
    return [] if request.site_headers and "cookie" in map(_name, request.site_headers) else request.cookies


def _name(line: str) -> str:
    return line.partition(":")[0].strip().lower()
