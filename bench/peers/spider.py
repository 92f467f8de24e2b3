"""Scrapy, set as its page on broad crawls advises. Run as `python -m bench.peers.spider FOLDER URL...`."""

import sys
from collections.abc import Iterator
from pathlib import Path

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse

SETTINGS = {
    "CONCURRENT_REQUESTS": 100,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 100,  # with fewer it opens a connection for most pages, at a higher cost
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
    "REACTOR_THREADPOOL_MAXSIZE": 20,
    "LOG_LEVEL": "INFO",
    "COOKIES_ENABLED": False,
    "RETRY_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "DOWNLOAD_TIMEOUT": 15,
    "ROBOTSTXT_OBEY": True,
    "HTTPPROXY_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
}


def main(folder: str, *seeds: str) -> None:
    roots, seen = tuple(seed.rpartition("/")[0] + "/" for seed in seeds), set(seeds)

    def parse(_: object, response: HtmlResponse) -> Iterator[scrapy.Request]:
        (file := Path(folder, response.url.partition("://")[2])).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(response.body)
        # LinkExtractor, and a Request for each repeated link, would cost it several times as much.
        references = {reference.partition("#")[0] for reference in response.xpath("//a/@href").getall()}
        for url in map(response.urljoin, references):
            if url not in seen and url.startswith(roots) and url.endswith(".html"):
                seen.add(url)
                yield scrapy.Request(url)

    process = CrawlerProcess(SETTINGS)
    process.crawl(type("Mirror", (scrapy.Spider,), {"name": "mirror", "start_urls": seeds, "parse": parse}))
    process.start()


if __name__ == "__main__":
    main(*sys.argv[1:])
