"""Media types: which are kept, and which a URL's extension gives away."""

import re

from crawler.web.urls import path_of

HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
KEPT_TYPES = HTML_TYPES | {"text/plain"}

# Only extensions that no page has. Others, such as .js in /wiki/Node.js, are judged by the answer's headers.
_NOT_A_PAGE = re.compile(
    r"\.(?:7z|aac|apk|avi|avif|bmp|bz2|css|deb|dmg|docx?|eot|epub|exe|flac|flv|gif|gz|heic|ico|iso|jar|jpe?g|m4[av]|mkv"
    r"|mov|mp[34]|mpe?g|msi|od[pst]|og[gv]|otf|pdf|png|pptx?|psd|rar|rpm|svg|swf|tar|tgz|tiff?|ttf|wasm|wav|web[mp]"
    r"|whl|wm[av]|woff2?|xlsx?|xz|zip|zst)$",
    re.IGNORECASE,
)
_LONGEST_EXTENSION = 6
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.ASCII | re.IGNORECASE)


def media_type(content_type: str | None) -> str:
    """A page that names no type is taken for HTML."""
    return (content_type or "").partition(";")[0].partition(",")[0].strip().lower() or "text/html"


def is_html(content_type: str | None) -> bool:
    return media_type(content_type) in HTML_TYPES


def is_kept(content_type: str | None) -> bool:
    return media_type(content_type) in KEPT_TYPES


def is_text(content_type: str | None) -> bool:
    return is_html(content_type) or media_type(content_type).startswith("text/")


def charset_label(content_type: str) -> str:
    label = _CHARSET.search(content_type)
    return label[1] if label else ""


def names_other_type(url: str) -> bool:
    return bool(_NOT_A_PAGE.search(path_of(url)[-_LONGEST_EXTENSION:]))
