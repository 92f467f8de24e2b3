"""sitewalk's Python API. The names below are kept from release to release; every submodule is internal."""

from typing import TYPE_CHECKING

__all__ = ["Change", "Contents", "Crawl", "CrawlError", "Link", "Page", "Site", "open_crawl"]

if TYPE_CHECKING:
    from crawler.api import Crawl, CrawlError, Site, open_crawl
    from crawler.export.change_feed import Change
    from crawler.export.contents import Contents
    from crawler.export.page import Page
    from crawler.plugin.link import Link
else:

    def __getattr__(name: str) -> object:
        """Every command and worker imports this package, and most have no use for the API."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "Link":
            from crawler.plugin.link import Link

            return Link
        from crawler import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
