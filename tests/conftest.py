import gc
import os
import shutil
import signal
import tempfile

import pytest
from hypothesis import HealthCheck, settings

from bench.postgres import PG_CTL, Postgres
from bench.web.hosting import Web
from storage.directory import CrawlDirectory
from storage.shards.store import PageStore
from tests.running import Sitewalk

settings.register_profile(
    "seeded", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's `&` ignores it, and our children would too

MEMORY = "/dev/shm"
NO_POSTGRES = "PostgreSQL is not installed (`apt-get install postgresql`), so the tests of a shared crawl are skipped"


def pytest_configure():
    """Temporary folders go into memory where there is room, since syncing them takes a tenth of the time."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    if shutil.disk_usage(MEMORY).free > 3e9 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ["TMPDIR"] = tempfile.tempdir = MEMORY


def pytest_terminal_summary(terminalreporter):
    if not PG_CTL:
        terminalreporter.write_line(NO_POSTGRES, yellow=True)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk every module and test
    gc.set_threshold(20_000)  # as in a worker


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


@pytest.fixture(scope="session")
def postgres():
    """One for each process of the tests, which may stop it but must leave it running."""
    if not PG_CTL:
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)(NO_POSTGRES)
    with Postgres("fsync = off", "shared_buffers = 16MB") as server:
        yield server


@pytest.fixture
def coordinator(postgres):
    return postgres.new_database()
