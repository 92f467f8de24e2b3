"""Rules that drop what has no label but shows by its shape that it is not the text: teasers, link lists, repeats."""

from crawler.extract.blocks import CELLS, HEADINGS, Element
from crawler.extract.selection import MOSTLY_LINKS, Selection

_LEAST_TEASERS = 3
_LONGEST_TEASER = 520  # bytes
_SHORTEST_HEADLINE = 18
_LINK_SHARE_OF_A_HEADLINE = 0.9
_TEASERS_SHARE_OF_A_LIST = 0.8
_LEAST_WEIGHT_BESIDE_TEASERS = 1700  # an article of some 300 words
_MOST_SHARE_OF_TEASERS = 0.5
_MOST_SHARE_OF_ORPHANS = 0.1
_LINK_SHARE_OF_A_LISTING = 0.25
_MOST_WEIGHT_OF_A_LIST = 100
_SHORTEST_REPEAT = 35
_MAY_REPEAT = CELLS | {"pre", "li", "dd"}
_TABULAR = frozenset({"table", "tbody", "tr", "dl"})
_JUDGED_WITH_THEIR_PARENT = HEADINGS | CELLS | {"tr", "li", "dt"}


def drop_teasers(page: Selection) -> None:
    """Runs of short items, each with a linked headline, beside a longer text. Without one, the page is a listing."""
    size, weight = page.size(), page.weight()
    headlines = page.measure(
        [it.link_size >= max(_SHORTEST_HEADLINE, _LINK_SHARE_OF_A_HEADLINE * it.size) for it in page.blocks]
    )

    def is_list_of_teasers(element: Element) -> bool:
        teasers = [
            it for it in element.children if it.end - it.start > 1 and headlines(it) and size(it) < _LONGEST_TEASER
        ]
        return len(teasers) >= _LEAST_TEASERS and sum(map(size, teasers)) > _TEASERS_SHARE_OF_A_LIST * size(element)

    lists = [it for it in page.elements if len(it.children) >= _LEAST_TEASERS and it.tag not in _TABULAR]
    lists = list(filter(is_list_of_teasers, lists))
    total, theirs = weight(page.body), sum(map(weight, lists))
    if total - theirs > _LEAST_WEIGHT_BESIDE_TEASERS and theirs < _MOST_SHARE_OF_TEASERS * total:
        for element in lists:
            page.drop(element)


def drop_link_lists(page: Selection) -> None:
    """Unless links are much of what is left: then they are what the page is for."""
    size, weight, link_size = page.size(), page.weight(), page.link_size()
    unvisited = [page.body] if link_size(page.body) < _LINK_SHARE_OF_A_LISTING * size(page.body) else []
    while unvisited:
        parent = unvisited.pop()
        for element in filter(link_size, parent.children):
            if (
                link_size(element) > MOSTLY_LINKS * size(element)
                and weight(element) < _MOST_WEIGHT_OF_A_LIST
                and element.tag not in _JUDGED_WITH_THEIR_PARENT
                and parent.tag not in _JUDGED_WITH_THEIR_PARENT
                and not any(page.blocks[it].tag == "h1" for it in page.kept(element.start, element.end))
            ):
                page.drop(element)
            else:
                unvisited.append(element)


def drop_repeats(page: Selection) -> None:
    """Pages have one copy for phones and one for wide screens. Code, cells and list items repeat with reason."""
    seen = set()
    for index in page.kept():
        block = page.blocks[index]
        if block.size >= _SHORTEST_REPEAT and block.tag not in _MAY_REPEAT:
            page.is_kept[index] = block.text not in seen
            seen.add(block.text)


def drop_orphan_headings(page: Selection) -> None:
    """Those whose section was dropped, as "More stories" when its links are gone. But many make a listing."""
    orphans, following = [], "h1"  # the end of the page ends any section
    for index in reversed(page.kept()):
        block = page.blocks[index]
        is_empty = block.tag in HEADINGS and following in HEADINGS and following <= block.tag
        if is_empty and block.tag != "h1" and not block.link_size and not all(page.is_kept[index + 1 : index + 2]):
            orphans.append(index)
        else:
            following = block.tag
    if orphans and sum(page.blocks[it].size for it in orphans) < _MOST_SHARE_OF_ORPHANS * page.size()(page.body):
        for index in orphans:
            page.is_kept[index] = False
