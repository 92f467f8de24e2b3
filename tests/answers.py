"""Small sites for the simulated web."""

from email.utils import formatdate
from itertools import pairwise
from zlib import crc32

from bench.web.http import Reply


def html(*links, text=""):
    return f"<!doctype html><title>t</title><p>{text}</p>" + "".join(f'<a href="{link}">a</a>' for link in links)


def page(*links, text=""):
    return Reply(html(*links, text=text).encode())


def redirect(location, status=301):
    return Reply(b"", status, {"Location": location})


def with_cookie(reply, cookie="pass=1; Path=/"):
    reply.headers["Set-Cookie"] = cookie
    return reply


def behind_cookie_check(refusal):
    return lambda hit: page(hit.target + "/in") if "pass=1" in hit.headers.get("cookie", "") else refusal(hit)


def plain(text):
    return Reply(text.encode(), headers={"Content-Type": "text/plain"})


def sitemap(*urls, index=False):
    root = "sitemapindex" if index else "urlset"
    entries = "".join(f"<loc>{url}</loc>" for url in urls)
    return Reply(f"<{root}>{entries}</{root}>".encode(), headers={"Content-Type": "text/xml"})


def feed(*entries):
    """Each is a link, or a link and its Unix time. It answers a conditional request."""
    pairs = [(it, None) if isinstance(it, str) else it for it in entries]
    items = "".join(
        f"<item><link>{link}</link>{f'<pubDate>{formatdate(at)}</pubDate>' if at else ''}</item>" for link, at in pairs
    )
    headers = {"Content-Type": "application/rss+xml", "ETag": f'"{crc32(items.encode())}"'}
    whole = Reply(f"<rss><channel>{items}</channel></rss>".encode(), headers=headers)
    return lambda hit: Reply(b"", 304, headers) if hit.headers.get("if-none-match") == headers["ETag"] else whole


def routes(table):
    """Every other path but robots.txt is a page without links."""

    def answer(hit):
        reply = table.get(hit.target, None if hit.target == "/robots.txt" else page(text=hit.target))
        return reply(hit) if callable(reply) else reply

    return answer


def tree(size, fan=4):
    """/, /1, /2 and so on, each linking to its children."""

    def answer(hit):
        name = hit.target[1:] or "0"
        if name.isdecimal() and int(name) < size:
            children = range(int(name) * fan + 1, min(size, int(name) * fan + fan + 1))
            return page("/", *(f"/{child}" for child in children), text=f"{hit.host} {name}")
        return None

    return answer


def gaps(hits):
    return [later.at - earlier.at for earlier, later in pairwise(hits)]


def most_at_once(hits, key=id):
    return max(len({key(other) for other in hits if other.at <= hit.at < other.answered_at}) for hit in hits)
