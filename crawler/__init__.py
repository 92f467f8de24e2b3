"""sitewalk's Python API. The names below are kept from release to release; every submodule is internal."""

from crawler.api import Crawl, CrawlError, Page, Site, open_crawl

__all__ = ["Crawl", "CrawlError", "Page", "Site", "open_crawl"]
