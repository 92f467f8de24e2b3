"""Finds the element that holds a page's main text, and drops what is around it but for the title and the lead."""

from crawler.extract.blocks import HEADINGS, Element
from crawler.extract.labels import ARTICLE_BODY
from crawler.extract.selection import MOSTLY_LINKS, Measure, Selection

_LEAST_MAIN_SHARE = 0.3  # of the weight, as are the next two
_LEAST_ARTICLE_BODY_SHARE = 0.5
_LEAST_CHILD_SHARE = 0.8
_LEAST_SIZE_SHARE = 0.5  # or an introduction would win over the list of links that it introduces
_LEAST_PART_WEIGHT = 50  # about a sentence
_PARTS_OF_A_TEXT = frozenset({"p", "pre", "ul", "ol", "dl", "table", "blockquote"})
_BEGIN_A_TEXT = HEADINGS - {"h1"} | {"td", "dd"}
_LEAST_LEAD_AFTER_TITLE = 70  # bytes outside links
_LEAST_LEAD = 115  # on a page without a title
_BLOCKS_TO_A_LEAD = 3  # back from the container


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
    """What the markup calls the main part or the article's body, if enough of the text is there."""
    main = page.main()
    container = main if main and weight(main) > _LEAST_MAIN_SHARE * weight(page.body) else page.body
    bodies = [it for it in page.labelled({ARTICLE_BODY}) if container.holds(it) and weight(it) > _LEAST_PART_WEIGHT]
    for body in bodies:
        if weight(body) > _LEAST_ARTICLE_BODY_SHARE * weight(container):
            is_one_of_several = any(_is_alike(it, body) and not it.holds(body) for it in bodies)  # as a thread's posts
            return container if is_one_of_several else body
    return container


def _narrowed(page: Selection, container: Element, weight: Measure) -> Element:
    """Goes down into the child that has nearly all of the weight, for as long as no part of the text is left behind."""
    size, link_size = page.size(), page.link_size()
    least_weight, least_size = _LEAST_CHILD_SHARE * weight(container), _LEAST_SIZE_SHARE * size(container)
    while container.children:
        child = max(container.children, key=weight)
        has_nearly_all = weight(child) > least_weight and size(child) >= least_size
        is_a_part = child.end - child.start == 1 or child.tag in _PARTS_OF_A_TEXT
        may_be_a_menu = link_size(child) > MOSTLY_LINKS * size(child)  # which outweighs a very short page
        if not has_nearly_all or is_a_part or may_be_a_menu or _has_text_beside(page, container, child, weight):
            break
        container = child
    return container


def _has_text_beside(page: Selection, parent: Element, child: Element, weight: Measure) -> bool:
    """An earlier section or table, bare text, a paragraph, or another of the child's kind, as a thread's next post."""
    siblings = (it for it in parent.children if it is not child and weight(it) > _LEAST_PART_WEIGHT)
    return (
        any(page.blocks[it].tag in _BEGIN_A_TEXT for it in page.kept(parent.start, child.start))
        or weight(parent) - sum(map(weight, parent.children)) > _LEAST_PART_WEIGHT
        or any(it.tag in _PARTS_OF_A_TEXT or _is_alike(it, child) for it in siblings)
    )


def _is_alike(one: Element, other: Element) -> bool:
    return one.tag == other.tag and _class_of(one) == _class_of(other)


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
