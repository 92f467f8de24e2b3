"""Fills a crawl directory with answers, as a crawl would store them, without a network."""

from contextlib import closing

from click.testing import CliRunner

from crawler.cli.main import sitewalk
from crawler.page.http import Request, Response
from crawler.page.process import process
from crawler.page.recheck import Stored
from crawler.settings.model import Settings
from crawler.web.headers import by_name
from crawler.web.urls import origin_of
from storage.create import make_crawl
from storage.db.keys import shard_of
from storage.directory import CrawlDirectory
from storage.frontier.session import SiteSession
from storage.shards.store import PageStore

ROOT = "http://a.example/"
NOON = 1772366400  # 2026-03-01T12:00:00Z
GERMAN = "Die Fähre über den See fährt im Winter nur am Morgen, weil das Eis die Rinne am Abend wieder schließt."
FRENCH = "En hiver, le bac ne traverse le lac que le matin, parce que la glace referme le chenal chaque soir."


def answer(path, body, *headers, kind="text/html", status=200, at=NOON, is_cut=False, root=ROOT):
    pairs = [["Content-Type", kind], *map(list, headers)]
    data = body.encode() if isinstance(body, str) else body
    response = Response(status, pairs, by_name(pairs), data, "192.0.2.1", is_cut=is_cut, arrived_at=at)
    request = Request(root + path, origin_of(root), [], 0)
    return process(request, response, Stored(), Settings(types=("*/*",)), []).revision


def stock(directory, *revisions, root=ROOT):
    make_crawl(CrawlDirectory(directory))
    site = origin_of(root).site
    with closing(PageStore(CrawlDirectory(directory), writable=True)) as store:
        session = SiteSession(shard := store.shard(shard_of(site)), site, visit=1)
        for revision in revisions:
            session.revise(revision)
        shard.commit([session.batch])
    return directory


def export(directory, *arguments):
    """Within this process, so that a refusal is raised."""
    line = ["export", "--dir", str(directory), *map(str, arguments)]
    return CliRunner().invoke(sitewalk, line, catch_exceptions=False)
