"""Takes menus, asides and footers out of the tree: they have many of a page's tags, and each takes time to read."""

from resiliparse.parse.html import ElementNode, HTMLTree

from crawler.extract.tree import select

_LANDMARKS = "nav, aside, footer, select, [role=navigation], [role=dialog]"
_SIGNS_OF_CONTENT = "main, [role=main], h1, article, p + p + p + p"

Removed = list[tuple[ElementNode, ElementNode]]  # each with its placeholder


def remove_landmarks(tree: HTMLTree) -> Removed:
    """An empty <div> takes the place of each, which keeps the words on its two sides apart."""
    removed = []
    for landmark in select(tree, _LANDMARKS):
        if tree.document and not landmark.query_selector(_SIGNS_OF_CONTENT):
            removed.append((landmark, tree.document.create_element("div")))
    for landmark, placeholder in removed:
        landmark.replace_with(placeholder)
    return removed


def put_back(removed: Removed) -> None:
    for landmark, placeholder in removed:
        placeholder.replace_with(landmark)
