"""Rules that drop what the markup labels as furniture: menus, banners, sidebars, footers and readers' comments.

Labels mislead, so each rule spares what turns out to hold the page's text.
"""

from collections import defaultdict

from crawler.extract.blocks import HEADINGS, Element
from crawler.extract.labels import ARTICLE_BODY, COMMENTS, FURNITURE, LIKELY_FURNITURE, MAIN, NAVIGATION, NEVER_CONTENT
from crawler.extract.selection import Measure, Selection

_SIGNS_OF_CONTENT = MAIN | {"<h1>"}
_WRAPPER_SHARE = 0.2  # of the page's weight, for an element with a sign of content
_UNMARKED_WRAPPER_SHARE = 0.5
_UNMARKED_WRAPPER_RATIO = 3  # to the weight outside all furniture
_LEAST_ARTICLE_WEIGHT = 300
_LEAST_COMMENT_WEIGHT = 100  # less is a count of comments, or a link to them
_MOST_SHARE_OF_A_LABEL = 0.25


def drop_navigation(page: Selection) -> None:
    for element in page.labelled(NAVIGATION):
        page.drop(element)


def drop_furniture(page: Selection) -> None:
    """But not a wrapper of the content, such as <div class="sidebar-layout"> or a <nav> that was never closed."""
    weight = page.weight()
    furniture = set(page.labelled(FURNITURE))
    has_sign = _holders(page, _SIGNS_OF_CONTENT | {ARTICLE_BODY})
    own: dict[Element, float] = {}  # the weight that is in no furniture further down
    most: dict[Element, float] = {}  # the greatest of those in the element
    for element in page.elements:
        rest, greatest = weight(element), 0.0
        for child in element.children:
            rest -= weight(child) - (0 if child in furniture else own[child])
            greatest = max(greatest, most[child])
        own[element], most[element] = rest, max(rest, greatest)

    total, outside = weight(page.body), own[page.body]
    main = page.main()
    for element in reversed(page.labelled(FURNITURE)):  # the outer ones first
        if main and element.holds(main):
            is_wrapper = True
        elif element in has_sign:
            is_wrapper = most[element] > _WRAPPER_SHARE * total
        elif main.holds(element) if main else page.labels[element].isdisjoint(NEVER_CONTENT):
            is_wrapper = most[element] > max(_UNMARKED_WRAPPER_SHARE * total, _UNMARKED_WRAPPER_RATIO * outside)
        else:
            is_wrapper = False
        if is_wrapper:
            outside += own[element]
        else:
            page.drop(element)


def drop_comments(page: Selection) -> None:
    """If they follow an article. Otherwise they are the posts of a forum's thread."""
    weight, has_sign = page.weight(), _holders(page, _SIGNS_OF_CONTENT)
    comments = [it for it in page.labelled(COMMENTS) if it not in has_sign]
    title = next((it for it in page.kept() if page.blocks[it].tag == "h1"), 0)
    starts = [it.start for it in comments if it.start >= title and weight(it) > _LEAST_COMMENT_WEIGHT]
    if not starts or sum(page.weights[it] for it in page.kept(title, min(starts))) > _LEAST_ARTICLE_WEIGHT:
        for comment in comments:
            page.drop(comment)


def drop_likely_furniture(page: Selection) -> None:
    """Unless the elements with a label hold much of the text between them: then this page gives it to content."""
    weight, spared = page.weight(), _holders(page, _SIGNS_OF_CONTENT | {"<pre>"})
    total = weight(page.body)
    by_label = defaultdict(list)
    for element in page.labelled(LIKELY_FURNITURE):
        is_in_heading = page.blocks[element.start].parent.tag in HEADINGS  # as the button that opens an answer is
        if element not in spared and not is_in_heading and weight(element):
            for label in page.labels[element] & LIKELY_FURNITURE:
                by_label[label].append(element)
    for elements in by_label.values():
        if _joint(weight, elements) <= _MOST_SHARE_OF_A_LABEL * total:
            for element in elements:
                page.drop(element)


def _holders(page: Selection, labels: frozenset[str]) -> set[Element]:
    """The elements that have one of the labels, and their ancestors."""
    holders = set(page.labelled(labels))
    for element in page.elements:
        if not holders.isdisjoint(element.children):
            holders.add(element)
    return holders


def _joint(weight: Measure, elements: list[Element]) -> float:
    """Of elements in the page's order, counting none that is inside another."""
    total, start = 0.0, elements[-1].end
    for element in reversed(elements):
        if element.end <= start:
            total, start = total + weight(element), element.start
    return total
