"""The main text of a page. bench/extractors.py compares it with trafilatura's."""

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.html import HTMLTree

from crawler.extract.tree import select

_MAIN = "main:not([hidden]), [role=main]:not([hidden], main *)"
_FURNITURE = [
    *("nav", "[role=navigation]", "[role=search]", "[role=banner]", "[role=contentinfo]"),
    *("[hidden]", "[style*='display:none']", "[style*='display: none']"),
    *("body > footer", ".navheader", ".navfooter", ".docnav", ".headerlink"),  # the classes of DocBook and Sphinx
]
# The extractor would take these for a column beside the text, and for a menu.
_BOX_IN_THE_TEXT = ":is(.section, .chapter) .sidebar"
_LIST_OF_PARAGRAPHS = "ul:has(> li > p)"
_LEAST_MAIN_SHARE = 0.1  # below this the guess has missed, as it does on a page of links


def main_text(tree: HTMLTree) -> str:
    """What the page marks as main, else what the extractor takes for that, else all there is. It alters the tree."""
    marked = select(tree, _MAIN)
    if len(marked) == 1 and (text := _text(marked[0].outer_html)):
        return text
    whole = _text(tree)
    for box in select(tree, _BOX_IN_THE_TEXT):
        box.delattr("class")
    for prose in select(tree, _LIST_OF_PARAGRAPHS):
        prose.replace_with(*prose.child_nodes.values())
    guess = _text(tree, is_guessing=True)
    if len(guess) >= _LEAST_MAIN_SHARE * len(whole) and guess:
        return guess
    return whole or extract_plain_text(tree, list_bullets=False, noscript=True, skip_elements=["svg"]).strip()


def _text(page: HTMLTree | str, *, is_guessing: bool = False) -> str:
    return extract_plain_text(
        page, main_content=is_guessing, skip_elements=_FURNITURE, list_bullets=False, alt_texts=False
    ).strip()
