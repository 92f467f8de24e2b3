"""Machines of a shared crawl, as far as the site queue goes."""

from contextlib import closing

import psycopg

from crawler.settings.model import Settings
from crawler.settings.sharing import shared_part
from storage.sites.postgres.address import parse_address
from storage.sites.postgres.database import Database
from storage.sites.postgres.join import Joiner
from storage.sites.postgres.leased_queue import LeasedQueue
from storage.sites.postgres.machines import Identity
from storage.sites.queue_settings import QueueSettings


def database(url):
    return Database(parse_address(url), may_create=True)


def identity(name):
    return Identity(name, name, f"/{name}", name)


def enrolled(url, name):
    joiner = Joiner(database(url))
    joiner.enrol(identity(name), lambda shared: shared or shared_part(Settings()), QueueSettings("web", 0, 1000))
    return joiner


def leased_queue(url, name, rest=0):
    with closing(enrolled(url, name)) as joiner:
        queue = LeasedQueue(database(url), joiner.machine, identity(name), rest)
    queue.recover(0)
    return queue


def sql(url, query, *parameters):
    with psycopg.connect(url, autocommit=True, options="-c search_path=sitewalk", client_encoding="utf8") as connection:
        cursor = connection.execute(query, parameters)
        return cursor.fetchall() if cursor.description else None


def shorten_leases(url, seconds):
    with closing(database(url)) as opened:
        opened.run(lambda connection: connection.execute("UPDATE crawl SET lease_seconds = %s", [seconds]))
