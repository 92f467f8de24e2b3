"""The main text of a page. bench/extractors compares it with trafilatura's."""

from collections.abc import Callable, Iterable
from itertools import compress

from resiliparse.parse.html import HTMLTree

from crawler.extract.blocks import join_blocks, read_blocks
from crawler.extract.clutter import drop_link_lists, drop_orphan_headings, drop_repeats, drop_teasers
from crawler.extract.container import keep_container, keep_main
from crawler.extract.furniture import drop_comments, drop_furniture, drop_likely_furniture, drop_navigation
from crawler.extract.landmarks import put_back, remove_landmarks
from crawler.extract.selection import Selection

_RULES = (
    drop_furniture,
    drop_comments,
    drop_likely_furniture,
    drop_teasers,
    keep_container,
    drop_link_lists,
    drop_repeats,
    drop_orphan_headings,
)
# In a manual a "sidebar" is a box in the text, ids are made from headings, and lists of links are the author's.
_RULES_FOR_MANUALS = (drop_navigation, keep_main)
_GENERATOR_OF_MANUALS = "meta[name=generator]:is([content^=docbook i], [content^=docutils i], [content^=publican i])"
_SHORT_TEXT = 200  # characters: with fewer, the content may be in a <nav>, as a site map's is


def main_text(tree: HTMLTree) -> str:
    """It is empty only if the page shows no text. It alters the tree."""
    if tree.head and tree.head.query_selector(_GENERATOR_OF_MANUALS):
        return _text(tree, _RULES_FOR_MANUALS)
    removed = remove_landmarks(tree)
    text = _text(tree, _RULES)
    if removed and len(text) < _SHORT_TEXT:
        put_back(removed)
        return _text(tree, _RULES)
    return text


def _text(tree: HTMLTree, rules: Iterable[Callable[[Selection], None]]) -> str:
    blocks, elements = read_blocks(tree)
    if not blocks:
        return ""
    page = Selection(blocks, elements)
    for rule in rules:
        before = page.is_kept.copy()
        rule(page)
        if not any(page.is_kept):
            page.is_kept = before
    return join_blocks(compress(blocks, page.is_kept))
