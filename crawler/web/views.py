"""The page behind a view of it, such as a wiki's diff, which is what a feed of recent changes links to."""

import re

from crawler.web.urls import normalize, origin_of

_DIFF = re.compile(r"diff=(?:[0-9]*|prev|next|cur)|(?:action|do|view|mode|cmd)=diff|viewer=changes", re.IGNORECASE)
_VERSION = re.compile(
    r"(?:oldid|curid|rcid|direction|rev[12]?|(?:old_?)?(?:version|revision)|difftype|diffmode|v[12])=.*", re.IGNORECASE
)
_DIFF_IN_PATH = re.compile(r"(?:/[0-9]++)?+/diff/?\Z")
_NAME = re.compile(r"(?:title|id|page|pagename|n)=(.+)")
_OLD_VERSION = re.compile(r"(?:oldid|rev|version)=[0-9]+")


def pages_behind(url: str, directories: list[str]) -> list[str]:
    """The URLs that the page may have: first without the view, then by its name in each directory. Or none.

    A version alone may be a page of its own, as in a manual, unless it is in a wiki.
    """
    path, _, query = url.partition("?")
    pairs = query.split("&")
    name = next((found[1] for found in map(_NAME.fullmatch, pairs) if found), None)
    is_version = any(map(_OLD_VERSION.fullmatch, pairs)) or _DIFF_IN_PATH.search(path)
    is_wiki = "/wiki/" in path or (name and any(it.startswith(("oldid=", "rev=")) for it in pairs))
    if not (any(map(_DIFF.fullmatch, pairs)) or (is_version and is_wiki)):
        return []
    rest = [it for it in pairs if it and not (_DIFF.fullmatch(it) or _VERSION.fullmatch(it))]
    urls = [_DIFF_IN_PATH.sub("", path) + "?" * bool(rest) + "&".join(rest)]
    if name and len(rest) == 1:
        urls += [origin_of(url).text + directory + name for directory in directories]
    return [normal for it in urls if (normal := normalize(it))]
