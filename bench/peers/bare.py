"""The ceiling: a pycurl loop that scans for links and stores the bytes as they came, and does nothing else.

It has no robots.txt, pace, limits or log, and takes anything that looks like a link for one.
Run as `python -m bench.peers.bare STORE CA_FILE URL...`.
"""

import re
import sys
from collections import deque

import can_ada
import lmdb
import pycurl
from isal import isal_zlib

CONNECTIONS = 2
PAGES_PER_COMMIT = 1000
_LINK = re.compile(rb'href="([^"#]*\.html)')


class Site:
    def __init__(self, seed: str) -> None:
        self.root, self.seen, self.queue = seed.rpartition("/")[0] + "/", {seed}, deque([seed])

    def follow(self, url: str, content: bytes) -> None:
        base = can_ada.parse(url)
        for reference in set(_LINK.findall(content)):
            if (link := (base + reference.decode()).href) not in self.seen and link.startswith(self.root):
                self.seen.add(link)
                self.queue.append(link)


class Connection:
    def __init__(self, site: Site, ca_file: str) -> None:
        self.site, self.url, self.curl = site, "", pycurl.Curl()
        self.chunks: list[bytes] = []
        self.curl.setopt(pycurl.CAINFO, ca_file)
        self.curl.setopt(pycurl.PROXY, "")
        self.curl.setopt(pycurl.HTTPHEADER, ["Accept-Encoding: gzip"])
        self.curl.setopt(pycurl.WRITEFUNCTION, self.chunks.append)

    def start(self, multi: pycurl.CurlMulti) -> None:
        self.url = self.site.queue.popleft()
        self.chunks.clear()
        self.curl.setopt(pycurl.URL, self.url)
        multi.add_handle(self.curl)


def main(path: str, ca_file: str, *seeds: str) -> None:
    multi, idle = (
        pycurl.CurlMulti(),
        [Connection(site, ca_file) for site in map(Site, seeds) for _ in range(CONNECTIONS)],
    )
    running: dict[pycurl.Curl, Connection] = {}
    pages: list[tuple[bytes, bytes]] = []
    with lmdb.open(path, map_size=2**36, metasync=False) as store:
        while running or pages or any(connection.site.queue for connection in idle):
            for connection in list(idle):
                if connection.site.queue:
                    idle.remove(connection)
                    running[connection.curl] = connection
                    connection.start(multi)
            multi.perform()
            _, succeeded, failed = multi.info_read()
            if failed:
                sys.exit(failed[0][2])
            for curl in succeeded:
                multi.remove_handle(curl)
                idle.append(connection := running.pop(curl))
                if curl.getinfo(pycurl.RESPONSE_CODE) == 200:
                    pages.append((connection.url.encode(), body := b"".join(connection.chunks)))
                    connection.site.follow(connection.url, isal_zlib.decompress(body, 31))
            if len(pages) >= PAGES_PER_COMMIT or not (running or succeeded):
                with store.begin(write=True) as transaction:
                    transaction.cursor().putmulti(pages)
                pages.clear()
            if running and not succeeded:
                multi.select(0.01)


if __name__ == "__main__":
    main(*sys.argv[1:])
