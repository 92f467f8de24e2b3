"""Watched URLs in the site queue, and when their sites are due for a check.

A site has one key in the schedule, which may stand in a long line of visits. So a site with watches also has a *timer*.
Once that has passed, the site moves to the line of checks. All these keys share the table of seeds, which every
release has, and each is changed only together with its site.
"""

from msgspec import Struct
from msgspec.structs import replace

from storage.db.encoding import pack, unpack
from storage.db.keys import hash_of, number
from storage.sites.records import Checked, Seed, Site, Watch, Watching
from storage.sites.tables import HELD, Tables, seed_key

PREFIX = b"\0\0\0\0watches "  # which no site's hash begins with
BY_URL = PREFIX + b"u"  # then site hash, URL hash: the site's name and a Watch
BY_TIME = PREFIX + b"d"  # then site hash, due time, URL hash: the same
TIMERS = PREFIX + b"t"  # then due time, site hash: the site's name
WATCHES_PER_TURN = 100
RETRY_SECONDS, MAX_RETRIES = 60, 6  # of a URL that is to be fetched once; twice as long before each further one


class Change(Struct, frozen=True):
    every: float | None = None  # None leaves it as it is
    now: bool = False
    ends: bool = False
    is_seed: bool = True


def keys_of(site: str, watch: Watch) -> tuple[bytes, bytes]:
    return _url_key(site, watch.seed.url), BY_TIME + hash_of(site) + _time(watch.due_at) + hash_of(watch.seed.url)


def get(tables: Tables, site: str, url: str) -> Watch | None:
    return _watch(value) if (value := tables.watches.get(_url_key(site, url))) else None


def of_site(tables: Tables, site: str) -> list[Watch]:
    return list(map(_watch, tables.watches.values_under([BY_URL + hash_of(site)])[0]))


def change(tables: Tables, urls: list[tuple[str, Seed]], wanted: Change) -> int:
    """Each URL comes with its site. Returns how many it has changed."""
    sites = {site.name: site for site in tables.each(sorted({name for name, _ in urls})) if site.in_scope}
    tables.watches.expect(_url_key(name, seed.url) for name, seed in urls)
    changed: list[Site] = []
    for name, seed in urls:
        old = get(tables, name, seed.url)
        if (site := sites.get(name)) and (new := _changed(old, seed, wanted)) != old:
            _replace(tables, site, old, new and replace(new, version=tables.next_order()))
            changed.append(site)
    changed_sites = list({it.name: it for it in changed}.values())
    if wanted.ends:
        _find_first_due(tables, changed_sites)
    for site in changed_sites:
        if wanted.now and wanted.is_seed:  # the site's pace is kept in its shard, and still holds
            site.history.checks_from = 0
        _save(tables, site)
    return len(changed)


def bring_along(tables: Tables, watches: list[tuple[str, Watch]], ahead: int) -> None:
    """From a crawl that joins this one, whose clock is so far behind."""
    sites = {site.name: site for site in tables.each(sorted({name for name, _ in watches}))}
    tables.watches.expect(_url_key(name, watch.seed.url) for name, watch in watches)
    for name, watch in watches:
        if not get(tables, name, watch.seed.url):
            _replace(tables, sites[name], None, replace(watch, due_at=watch.due_at and watch.due_at + ahead))
    for site in sites.values():
        _save(tables, site)


def mark_due(tables: Tables, until: float, most: int) -> None:
    """The holder of a held site is told, so that it can end a visit's turn."""
    if not tables.meta.has_watches:
        return
    (timers,) = tables.watches.first_under([TIMERS], most, _time(until + 0.001))
    passed = {name.decode(): key for key, name in timers}
    for site in tables.each(sorted(passed)):
        if site.watching and site.watching.timer == passed[site.name]:  # unless another machine was quicker
            site.watching.is_due, site.watching.in_line_since = True, site.watching.due_at or until
            site.history.checks_from = 0  # it has passed
            set_timer(tables, site)
            tables.meta.reranked += [site.name] * site.schedule_key.startswith(HELD)
            tables.update(site)


def hand_out(tables: Tables, sites: list[Site], until: float, now: float) -> list[list[Watch]]:
    """The first few that are due of each site. They stay due until `plan_next`, so a crash loses none."""
    prefixes = [BY_TIME + hash_of(site.name) for site in sites]
    due = tables.watches.first_under(prefixes, WATCHES_PER_TURN, _time(until + 0.001))
    for site, rows in zip(sites, due, strict=True):
        assert site.watching
        site.watching.in_line_since = now  # if it needs another turn
        if site.watching.is_unfinished:
            rows.clear()
    return [[replace(_watch(value), due_at=now) for _, value in rows] for rows in due]


def plan_next(tables: Tables, returned: list[tuple[Site, Checked | None]]) -> None:
    """For sites that their holder gives back, each with what it has checked. Call `set_timer` afterwards."""
    checked = [(site, it) for site, it in returned if it]
    tables.watches.expect(_url_key(site.name, watch.seed.url) for site, it in checked for watch in it.watches)
    for site, it in checked:
        for done in it.watches:
            if (old := get(tables, site.name, done.seed.url)) and old.version == done.version:
                _replace(tables, site, old, _after_check(old, done.due_at, old.seed.url in it.unanswered))
    _find_first_due(tables, [site for site, _ in checked])
    for site, outcome in returned:
        assert site.watching
        site.watching.is_due = bool(outcome and outcome.goes_on)
        site.watching.is_unfinished = not outcome.is_finished if outcome else site.watching.is_unfinished


def set_timer(tables: Tables, site: Site) -> None:
    """Call it before saving a site whose watches, or whose rest after a check, have changed."""
    if not (watching := site.watching):
        return
    timer = b""
    due_at = 0 if watching.is_unfinished else watching.due_at
    if due_at is not None and not watching.is_due:
        timer = TIMERS + _time(max(due_at, site.history.checks_from)) + hash_of(site.name)
    if watching.timer and watching.timer != timer:
        tables.watches.delete(watching.timer)
    if timer:
        tables.watches.put(timer, site.name.encode())
    watching.timer = timer
    site.watching = watching if timer or watching.is_due else None


def _after_check(watch: Watch, began_at: float, is_unanswered: bool) -> Watch | None:
    if watch.every:
        return replace(watch, due_at=began_at + watch.every)
    if is_unanswered and watch.failures < MAX_RETRIES:
        return replace(watch, due_at=began_at + RETRY_SECONDS * 2**watch.failures, failures=watch.failures + 1)
    return None


def _changed(old: Watch | None, seed: Seed, wanted: Change) -> Watch | None:
    if wanted.ends:
        return None
    if old is None:
        return Watch(seed, wanted.every, is_seed=wanted.is_seed)
    every = wanted.every or old.every
    due_at = 0 if wanted.now or not (old.due_at and old.every and every) else old.due_at + (every - old.every)
    # A check that is under way may have passed the URL already, so --now always counts as a change.
    return Watch(old.seed, every, due_at, 0 if wanted.now else old.version, old.is_seed or wanted.is_seed)


def _replace(tables: Tables, site: Site, old: Watch | None, new: Watch | None) -> None:
    watching = site.watching = site.watching or Watching()
    for key in keys_of(site.name, old) if old else ():
        tables.watches.delete(key)
    if new:
        for key in keys_of(site.name, new):
            tables.watches.put(key, pack((site.name, new)))
        watching.due_at = new.due_at if watching.due_at is None else min(watching.due_at, new.due_at)
    watching.count += bool(new and new.every) - bool(old and old.every)


def _find_first_due(tables: Tables, sites: list[Site]) -> None:
    firsts = tables.watches.first_under([BY_TIME + hash_of(site.name) for site in sites], 1)
    for site, rows in zip(sites, firsts, strict=True):
        assert site.watching
        site.watching.due_at = _watch(rows[0][1]).due_at if rows else None


def _save(tables: Tables, site: Site) -> None:
    tables.meta.has_watches = True
    set_timer(tables, site)
    tables.update(site)


def _url_key(site: str, url: str) -> bytes:
    return BY_URL + seed_key(site, url)


def _watch(value: bytes) -> Watch:
    return unpack(tuple[str, Watch], value)[1]


def _time(seconds: float) -> bytes:
    return number(int(seconds * 1000))
