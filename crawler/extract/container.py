"""Finds the element that holds a page's main text, and drops what is around it but for the title and the lead."""

from crawler.extract.blocks import HEADINGS, Element
from crawler.extract.labels import ARTICLE_BODY, MAIN
from crawler.extract.selection import Measure, Selection

_LEAST_MAIN_SHARE = 0.3  # of the weight, as are the next two
_LEAST_ARTICLE_BODY_SHARE = 0.5
_LEAST_CHILD_SHARE = 0.8
_LEAST_SIZE_SHARE = 0.5  # or an introduction would win over the list of links that it introduces
_LEAST_SIBLING_WEIGHT = 50
_PARTS_OF_A_TEXT = frozenset({"p", "pre", "ul", "ol", "dl", "table", "blockquote"})
_SUBHEADINGS = HEADINGS - {"h1"}
_LEAST_LEAD_AFTER_TITLE = 70  # bytes outside links
_LEAST_LEAD = 115
_BLOCKS_TO_A_LEAD = 3


def keep_main(page: Selection) -> None:
    if main := page.main():
        for index in page.kept(0, main.start) + page.kept(main.end):
            page.is_kept[index] = False


def keep_container(page: Selection) -> None:
    weight = page.weight()
    container = _narrowed(page, _marked(page, weight), weight)
    before = page.kept(0, container.start)
    introduction = _introduction(page, before, container)
    for index in before + page.kept(container.end):
        page.is_kept[index] = index in introduction


def _marked(page: Selection, weight: Measure) -> Element:
    """What the markup calls the article's body or the main part, if enough of the text is there."""
    container = page.body
    for labels, share in (MAIN, _LEAST_MAIN_SHARE), ({ARTICLE_BODY}, _LEAST_ARTICLE_BODY_SHARE):
        least = share * weight(container)
        inside = (it for it in page.labelled(labels) if container.holds(it))
        container = next((it for it in inside if weight(it) > least), container)
    return container


def _narrowed(page: Selection, container: Element, weight: Measure) -> Element:
    """Goes down into the child that has nearly all of the weight, for as long as no part of the text is left behind."""
    least = _LEAST_CHILD_SHARE * weight(container)
    size = page.size()
    least_size = _LEAST_SIZE_SHARE * size(container)
    while container.children:
        child = max(container.children, key=weight)
        if (
            weight(child) <= least
            or size(child) < least_size
            or child.end - child.start == 1
            or child.tag in _PARTS_OF_A_TEXT
        ):
            break
        if any(page.blocks[it].tag in _SUBHEADINGS for it in page.kept(container.start, child.start)):
            break
        if weight(container) - sum(map(weight, container.children)) > _LEAST_SIBLING_WEIGHT:  # text of its own
            break
        siblings = (it for it in container.children if it is not child and weight(it) > _LEAST_SIBLING_WEIGHT)
        if any(_continues(it, child) for it in siblings):
            break
        container = child
    return container


def _continues(sibling: Element, child: Element) -> bool:
    """A paragraph beside it, or another of its kind, such as the next post of a thread."""
    return sibling.tag in _PARTS_OF_A_TEXT or (sibling.tag, _class_of(sibling)) == (child.tag, _class_of(child))


def _class_of(element: Element) -> str:
    return element.attributes.partition('class="')[2].partition('"')[0]


def _introduction(page: Selection, before: list[int], container: Element) -> set[int]:
    """Templates often put the title and the lead paragraph apart from the article's body."""

    def at_least(size: int, indexes: list[int]) -> set[int]:
        return {it for it in indexes if page.blocks[it].size - page.blocks[it].link_size >= size}

    titles = [it for it in page.kept(0, container.end) if page.blocks[it].tag == "h1"]
    if not titles:
        return at_least(_LEAST_LEAD, before[-_BLOCKS_TO_A_LEAD:])
    return {titles[-1]} | at_least(_LEAST_LEAD_AFTER_TITLE, page.kept(titles[-1], container.start))
