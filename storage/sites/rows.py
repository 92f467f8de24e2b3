"""A site as its stored value. Millions are stored, so its name is never repeated and last defaults are left out."""

from typing import Any

import msgpack
from msgspec import DecodeError
from msgspec.structs import astuple

from storage.db.encoding import pack
from storage.sites.records import ORDER_BYTES as ORDER_BYTES
from storage.sites.records import ExtraHosts, History, NewSeed, Seed, Site, SiteTotals, Watching

_NAME = "\0"  # stands for the site's name
_BARE_HOST = f"https://{_NAME}/"
_ERROR, _REVISIT, _EXTRA_HOSTS = map(History.__struct_fields__.index, ("last_error", "revisit_at", "extra_hosts"))
_NO_HISTORY = list(astuple(History()))
# As in `row_of`:
_DEFAULTS: list[Any] = [0, None, _NAME, [_NAME], [], 0, [], b"", 0, True, [], False, "", 0, None, None, None]


def with_schedule_key(schedule_key: bytes, row: bytes) -> bytes:
    return len(schedule_key).to_bytes(2) + schedule_key + row


def row_of(site: Site) -> bytes:
    name = site.name
    values = [
        site.priority,
        site.seed and _seed_values(site.seed, name),
        site.domain.replace(name, _NAME),
        [host.replace(name, _NAME) for host in site.hosts],
        _history_row(site.history, name),
        site.visit,
        [url.replace(name, _NAME) for url in site.entry_urls],
        site.linkers,
        site.recrawl,
        site.in_scope,
        site.typed_ports,
        site.woken,
        site.blocked_by,
        site.machine,
        site.totals and (site.totals if site.totals.requests else site.totals[:3]),  # as schema 1 has them
        site.watching,
        site.score,
    ]
    return pack(_trimmed(values, _DEFAULTS))


def row_of_new(new: NewSeed, priority: int) -> bytes:
    """What `row_of` gives for a site that has only this seed, at a fraction of the cost."""
    name = new.site
    if new.typed_ports:
        return row_of(Site(name, new.domain, 0, priority, new.seed, hosts=[new.host], typed_ports=new.typed_ports))
    values = [priority, _seed_values(new.seed, name)]
    if not new.domain == new.host == name:
        values = _trimmed([*values, new.domain.replace(name, _NAME), [new.host.replace(name, _NAME)]], _DEFAULTS)
    return pack(values)


def site_from(name: str, value: bytes) -> Site:
    try:
        return _site_from(name, value)
    except (ValueError, TypeError, AttributeError) as error:
        raise DecodeError("not the row of a site") from error


def _site_from(name: str, value: bytes) -> Site:
    end = 2 + int.from_bytes(value[:2])
    schedule_key, values = value[2:end], msgpack.unpackb(value[end:])
    values += _DEFAULTS[len(values) :]
    priority, seed, domain, hosts, history, visit, entry_urls, linkers, recrawl, in_scope, ports, *rest = values
    woken, block, machine, totals, watching, score = rest
    return Site(
        name,
        domain.replace(_NAME, name),
        int.from_bytes(schedule_key[-ORDER_BYTES:]),
        priority,
        seed and _seed_from(seed, name),
        in_scope,
        [host.replace(_NAME, name) for host in hosts],
        list(ports),
        [url.replace(_NAME, name) for url in entry_urls],
        linkers,
        visit,
        recrawl,
        woken,
        _history_from(history, name) if history else History(),
        schedule_key,
        block,
        machine,
        totals and SiteTotals(*totals),
        watching and Watching(*watching),
        score=score,
    )


def _seed_values(seed: Seed, name: str) -> Any:
    url = seed.url.replace(name, _NAME)
    return True if url == _BARE_HOST and seed.try_http and not seed.hops else [url, seed.try_http, seed.hops]


def _seed_from(values: Any, name: str) -> Seed:
    url, try_http, hops = (_BARE_HOST, True, 0) if values is True else values
    return Seed(url.replace(_NAME, name), try_http, hops)


def _history_row(history: History, name: str) -> list[Any]:
    values = list(astuple(history))
    if history.last_error:
        values[_ERROR] = history.last_error.replace(_NAME, "?").replace(name, _NAME)
    if history.revisit_at and history.revisit_at == history.due_at:
        values[_REVISIT] = True
    return _trimmed(values, _NO_HISTORY)


def _history_from(values: list[Any], name: str) -> History:
    if len(values) > _EXTRA_HOSTS:
        values[_EXTRA_HOSTS] = ExtraHosts(*values[_EXTRA_HOSTS])
    history = History(*values)
    if history.last_error:
        history.last_error = history.last_error.replace(_NAME, name)
    if history.revisit_at is True:
        history.revisit_at = history.due_at
    return history


def _trimmed(values: list[Any], defaults: list[Any]) -> list[Any]:
    while values and values[-1] == defaults[len(values) - 1]:
        values.pop()
    return values
