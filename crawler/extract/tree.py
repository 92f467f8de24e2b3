"""Finding elements in a page's tree."""

from resiliparse.parse.html import ElementNode, HTMLTree


def select(tree: HTMLTree, selector: str) -> list[ElementNode]:
    # Iterating over the library's own list takes time with the square of its length.
    return tree.document.query_selector_all(selector).values() if tree.document else []
