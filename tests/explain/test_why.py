from contextlib import closing

import pytest

from bench.web.http import Reply
from crawler.explain.why import Explainer
from crawler.page.http import ErrorKind, Failure
from storage.create import make_crawl
from storage.reader import View
from storage.sites.intake import Seeding
from storage.sites.lmdb.queue import LocalSiteQueue
from storage.sites.records import NewSeed
from tests.answers import routes
from tests.visit.driver import Driver


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (Reply(b"%PDF-", headers={"Content-Type": "application/pdf"}), "media type"),
        (Failure(ErrorKind.TLS, "no certificate matches file--types.example"), "error"),
        (Failure(ErrorKind.BAD_RESPONSE, "its type, text/html, is not among --types"), "error"),
    ],
)
def test_the_reason_does_not_depend_on_the_words_of_an_error(store, answer, reason):
    make_crawl(store.directory)
    (driver := Driver(store, routes({"/": answer}))).visit()
    store.close()
    name, (seed,) = driver.site.name, driver.seeds
    with closing(LocalSiteQueue(store.directory.sites, writable=True)) as queue:
        queue.add_seeds([NewSeed(name, name, name, seed)], Seeding())
    with closing(View(store.directory.path)) as view:
        assert Explainer(view, driver.settings, 0).answer([seed.url]).reason == reason
