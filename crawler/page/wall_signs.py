"""What one answer has in common with a wall's. Only several together show a wall, which `visit/walls.py` decides."""

from crawler.page import recheck, signatures
from crawler.page.content_encoding import Content
from crawler.page.result import PageResult, WallSign
from crawler.page.signatures import Text
from crawler.web import media
from crawler.web.urls import path_of, target_of
from storage.frontier.records import Unkept
from storage.frontier.wall_state import Likeness
from storage.pages.bodies import digest_of
from storage.pages.records import PutPage, StoredPage

MAX_PAGE_BYTES = 2**20  # a longer page is no holding page
REWRITTEN_SHARE = 0.1  # of a stored page's text, gone. It is low, since a holding page may keep the site's menus.
EMPTIED_SHARE = 0.5
REWRITTEN_CHARS = 50  # gone from a page that has shrunk, whatever their share
SHORT_PAGE_WORDS = range(3, 100)  # that differ
_TITLE_CHARS = 200
_FEW_LINKS = 10
_SMALL_BYTES = 1500
_OWNERS_WORD = 301, 308, 404, 410
_NOT_HTML = b"not HTML"


def sign_of(
    result: PageResult, url: str, new: PutPage | None, content: Content, stored: recheck.Stored
) -> WallSign | None:
    """`new` is None for a type that is not kept."""
    status = result.response.status
    if status in _OWNERS_WORD or (new and new.keeps_good_page):
        return None
    if result.soft_404 and not (stored.good or stored.unkept):  # as for a real 404
        return None
    if result.response.is_good:
        sign = _of_page(result, url, new, content, stored)
    elif new and new.page.redirect_to:
        sign = _of_redirect(url, status, new.page.redirect_to)
    else:
        sign = WallSign("refusal", f"refusals with HTTP {status}")
    if sign and (old := stored.good) and not sign.is_unchanged and (result.revision or result.held):
        _compare(sign, url, old, is_noindex=bool(new and "noindex" in new.page.directives))
    elif sign and stored.unkept:
        _compare_with_unkept(sign, stored.unkept, result)
    return sign


def likeness_of(sign: WallSign, url: str) -> Likeness:
    """Of a page, with its strictest hash first. It takes time, so only some pages are asked for it."""
    if sign.utf8 is None:
        return Likeness([_NOT_HTML if sign.replaces_html else sign.fingerprint])
    if len(sign.utf8) > MAX_PAGE_BYTES:
        return Likeness([sign.fingerprint], is_long=True)
    old, text = sign.texts or (None, Text(sign.utf8, url))
    may_echo = old is None or sign.empties or _may_echo(old, text, url)
    forms = [text.plain, text.general] if may_echo else [text.plain]
    if sign.empties:  # a countdown may pass the URL's own number
        forms.append(signatures.without_numbers(text.general))
    words = signatures.words_of(text.general)
    if not sign.replaces or (sign.replaces_html and not old):  # the second for a page that was not kept
        compared = words
    else:
        compared = _words_gained(old, text, url, empties=sign.empties) if old and may_echo else set()
    short = sorted(compared) if len(compared) in SHORT_PAGE_WORDS else []
    return Likeness(list(map(signatures.of_texts, forms)), short, is_long=len(words) > max(SHORT_PAGE_WORDS))


def as_unkept(result: PageResult) -> Unkept:
    """Of a 2xx answer whose body has been read."""
    page, content = result.page, result.content
    assert page and result.utf8 is not None
    if media.media_type(page.content_type, content) not in media.HTML_TYPES:
        return Unkept(page.digest, len(content), is_html=False)
    plain = Text(result.utf8[:MAX_PAGE_BYTES], page.url).plain
    return Unkept(signatures.of_texts(plain), _chars(plain), is_html=True)


def _may_echo(old: Text, new: Text, url: str) -> bool:
    """Whether what the page says of its URL may be a holding page's echo, rather than its subject."""
    target = target_of(url)
    named_itself = target != "/" and any(target in it for it in old.raw)
    return not named_itself and not {*old.general} <= {*new.general}


def _words_gained(old: Text, new: Text, url: str, *, empties: bool) -> set[str]:
    """Empty unless the page keeps next to nothing of the stored one."""
    lost, known = _share_lost(old.plain, new.plain), set(old.general)
    keeps_little = lost >= EMPTIED_SHARE and (1 - lost) * _chars(old.plain) < _TITLE_CHARS
    gained = [it for it in new.general if it not in known]
    words = signatures.words_of(gained)
    names_itself = signatures.without_numbers(gained) != gained or words & signatures.words_of([target_of(url)])
    return words if keeps_little and (empties or not names_itself) else set()


def _of_redirect(url: str, status: int, target: str) -> WallSign:
    where = "the same page" if path_of(url) == path_of(target) else target.partition("?")[0][:200]
    words = f"redirects to {where} (HTTP {status})"
    return WallSign("redirect", words, target=signatures.of_target(target, url), exits=[target])


def _of_page(
    result: PageResult, url: str, new: PutPage | None, content: Content, stored: recheck.Stored
) -> WallSign | None:
    response = result.response
    is_html = media.media_type(response.header("content-type"), content.content) in media.HTML_TYPES
    if not (is_html or result.revision):
        return None
    sign = WallSign("page", f"a holding page (HTTP {response.status})", is_unchanged=result.change == "same")
    # A soft 404 that stays one is never held back, whatever its text. It has a sign so that it can pass as a control.
    sign.is_unchanged |= result.soft_404 and bool(stored.good and stored.good.page.soft_404)
    sign.utf8 = result.utf8 if is_html else None
    is_bare = len(result.links.urls) <= _FEW_LINKS and len(content.content) <= MAX_PAGE_BYTES
    sign.exits = [it for it in result.links.urls if it != url] if is_bare else []
    # Reading the text of every page would double what a page costs, so most are known by their digest.
    is_worth_reading = is_bare and (not result.links.urls or len(content.content) <= _SMALL_BYTES)
    if sign.utf8 is not None and is_worth_reading and not sign.is_unchanged:
        sign.fingerprint = signatures.of_page(sign.utf8, result.links.urls)
    else:
        sign.fingerprint = new.page.digest if new else digest_of(content.content)
    return sign


def _compare(sign: WallSign, url: str, stored: StoredPage, *, is_noindex: bool) -> None:
    """Fills in what the answer would do to the stored page."""
    old_utf8 = recheck.html_of(stored)
    sign.replaces, sign.replaces_html = stored.page.digest, old_utf8 is not None
    if sign.kind != "page" or len(sign.utf8 or b"") > MAX_PAGE_BYTES:
        return
    if old_utf8 is None or sign.utf8 is None:
        sign.is_rewritten, sign.empties = True, (old_utf8 is None) != (sign.utf8 is None)
        return
    old, new = sign.texts = Text(old_utf8[:MAX_PAGE_BYTES], url), Text(sign.utf8, url)
    sign.replaces, lost = signatures.of_texts(old.raw), _share_lost(old.plain, new.plain)
    old_chars, new_chars = _chars(old.plain), _chars(new.plain)
    sign.is_swapped = max(lost, _share_lost(new.plain, old.plain)) >= EMPTIED_SHARE  # the old one may have had no text
    sign.empties = (is_noindex and sign.is_swapped) or (lost >= EMPTIED_SHARE and new_chars < EMPTIED_SHARE * old_chars)
    has_shrunk = lost * old_chars >= REWRITTEN_CHARS and new_chars < old_chars
    sign.is_rewritten = lost >= REWRITTEN_SHARE or has_shrunk or sign.empties


def _compare_with_unkept(sign: WallSign, old: Unkept, result: PageResult) -> None:
    """With only a signature to compare, any change of the text counts as a rewriting."""
    new = as_unkept(result) if sign.kind == "page" else None
    if new and new.signature == old.signature:
        sign.is_unchanged = True
        return
    sign.replaces, sign.replaces_html = old.signature, old.is_html
    if new and len(sign.utf8 or b"") <= MAX_PAGE_BYTES:
        sign.is_rewritten, sign.empties = True, old.is_html != new.is_html or new.size < EMPTIED_SHARE * old.size


def _share_lost(old: list[str], new: list[str]) -> float:
    kept = set(new)
    return _chars([it for it in old if it not in kept]) / max(1, _chars(old))


def _chars(texts: list[str]) -> int:
    return sum(map(len, texts))
