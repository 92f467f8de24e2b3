"""Takes menus and footers out of the tree before it is read: they are a quarter of a page's tags, and of the time."""

from collections.abc import Iterator
from contextlib import contextmanager

from resiliparse.parse.html import HTMLTree

from crawler.extract.tree import select

_LANDMARKS = "nav, footer, select, [role=navigation], [role=dialog]"
_SIGNS_OF_CONTENT = "main, [role=main], h1, article"


@contextmanager
def without_landmarks(tree: HTMLTree) -> Iterator[None]:
    """An empty <div> stands in for each, which keeps the words on its two sides apart."""
    document = tree.document
    swaps = [
        (landmark, document.create_element("div"))
        for landmark in select(tree, _LANDMARKS)
        if document and not landmark.query_selector(_SIGNS_OF_CONTENT)
    ]
    for landmark, placeholder in swaps:
        landmark.replace_with(placeholder)
    yield
    for landmark, placeholder in swaps:
        placeholder.replace_with(landmark)
