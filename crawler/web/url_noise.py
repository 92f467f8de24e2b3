"""Session ids and tracking parameters: the parts of a URL that choose no page."""

import re
from collections.abc import Iterable

from crawler.web.urls import origin_of, target_of

_TRACKING = (
    r"utm_[a-z_]++|(?:pk|mtm|hsa)_(?:campaign|kwd|keyword|source|medium|content|cid|acc|cam|grp|ad|src|net|ver)"
    r"|(?:g|d|y|fb|tt|tw)clid|gclsrc|[gw]braid|gad_source|srsltid|msclkid|igshid|mc_[ce]id|mkt_tok|_ga|_gl|_hsenc|_hsmi"
)
_SESSION = r"jsessionid|phpsessid|aspsessionid[a-z]*+|asp\.net_sessionid|cfid|cftoken|oscsid|zenid"
_CERTAIN = re.compile(rf"(?:{_TRACKING}|{_SESSION})=", re.I)
# These names also number stories, talks and sittings, so they count only with a long, random value.
_LIKELY = re.compile(
    r"(?<=[?&;])(?:s|sid|sess(?:ion)?+[_-]?+(?:id|key|token)?+)=((?=[a-z]*+[0-9])[a-z0-9]{16,}+)(?![^&;/])", re.I
)
_IN_PATH = re.compile(rf";(?:{_SESSION}|sid|sessionid)=[^/;]*+|/\((?>[A-Z]\([\w-]++\))++\)(?=/)", re.I)
_MAYBE_NOISE = re.compile(r"[?;(]")


def without_noise(url: str, *, only_certain: bool = False) -> str:
    """For comparing URLs. They are still sent as written."""
    if not _MAYBE_NOISE.search(url):
        return url
    path, mark, query = target_of(url).partition("?")
    pairs = query.split("&")
    kept = [it for it in pairs if not _CERTAIN.match(it) and (only_certain or not _LIKELY.fullmatch("&" + it, 1))]
    if len(kept) < len(pairs):
        query = "&".join(filter(None, kept))
        mark = "?" if query else ""
    return origin_of(url).text + _IN_PATH.sub("", path) + mark + query


def any_with_noise(plain_url: str) -> str:
    """Stands in the seen set for all spellings with a session id or tracking. No queued URL has a fragment."""
    return plain_url + "#"


def has_several_ids(links: Iterable[str]) -> bool:
    """A page belongs to one session. If its links hold several likely ids, those name something else."""
    return len({value for link in links for value in _LIKELY.findall(link)}) > 1
