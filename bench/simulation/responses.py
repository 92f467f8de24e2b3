"""Plays libcurl: hands a request to a simulated server, and makes the response of its reply."""

from collections.abc import Callable

from bench.web.http import Hit, Reply
from crawler.page.http import Failure, Request, Response
from crawler.web import headers
from crawler.web.urls import target_of

Server = Callable[[Hit], Reply | Response | Failure | None]  # None is a 404


def respond(answer: Server, request: Request, now: float, answered_at: float) -> Response:
    """A cookie is just its name=value here, since only libcurl reads a cookie's line."""
    fields = {name.lower(): value for name, value in (line.split(": ", 1) for line in request.conditions)}
    if request.cookies:
        fields["cookie"] = b"; ".join(request.cookies).decode()
    address = request.addresses[0]
    reply = answer(Hit(now, address, request.origin.host, target_of(request.url), {"url": request.url} | fields))
    if isinstance(reply, Response):
        return reply
    if isinstance(reply, Failure):
        return Response(failure=reply)
    reply = reply or Reply(b"", 404)
    pairs = [list(pair) for pair in reply.headers.items()]
    response = Response(reply.status, pairs, headers.by_name(pairs), reply.body, address)
    response.waited = response.seconds = answered_at - now
    response.arrived_at = answered_at
    if line := response.header("set-cookie"):
        cookie = line.partition(";")[0].encode()
        name = cookie.partition(b"=")[0] + b"="
        response.cookies = [*(it for it in request.cookies if not it.startswith(name)), cookie]
    if request.sitemap and response.is_good:
        response.data, response.is_cut = b"", not request.sitemap.add(reply.body)
    return response
