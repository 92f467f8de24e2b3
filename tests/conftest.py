import gc

import pytest
from hypothesis import HealthCheck, settings

from bench.web.hosting import Web
from storage.directory import CrawlDirectory
from storage.pages import PageStore
from tests.running import Sitewalk

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every module and test


@pytest.fixture
def web():
    with Web() as simulated:
        yield simulated


@pytest.fixture
def sitewalk(tmp_path, web):
    command = Sitewalk(tmp_path / "crawl", web)
    yield command
    command.kill_all()


@pytest.fixture
def store(tmp_path):
    pages = PageStore(CrawlDirectory(tmp_path / "store"), writable=True)
    yield pages
    pages.close()
